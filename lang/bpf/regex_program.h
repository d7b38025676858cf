/*
 * A compiled regular expression. It is made of words of two bytes, each with its top bit set, so that it holds no
 * NUL: its length in bytes, its number of groups, its instructions, and then a bitmap for each character class.
 */
#pragma once

enum regex_opcode {
    REGEX_BYTE,   /* takes that byte */
    REGEX_CLASS,  /* takes a byte of the class whose bitmap starts at that word */
    REGEX_FORK,   /* goes on, and with lower priority to that instruction */
    REGEX_REPEAT, /* goes to that instruction, and with lower priority on */
    REGEX_JUMP,
    REGEX_MARK,   /* group N starts (2N) or ends (2N + 1) here */
    REGEX_ANCHOR, /* holds at the start (0) or the end (1) of the text */
    REGEX_ACCEPT,
};

enum {
    REGEX_BYTE_BITS = 7,
    REGEX_OPERAND_BITS = 11, /* the opcode is above them */
    REGEX_HEADER_WORDS = 2,
    REGEX_CLASS_BYTES = 38,    /* 256 bits, in whole words */
    REGEX_INSTRUCTIONS = 1000, /* at most */
    REGEX_PROGRAM_BYTES = 4094,
};
