#!/usr/bin/env python3
"""Tests of the scoreboard itself, on fabricated stacktap output."""
import sys

sys.dont_write_bytecode = True

import runpy
import unittest
from pathlib import Path

from board.judge import HZ, judge
from board.ledger import Phase
from board.shell import Failure
from board.tracer import parse_stacktap

HERE = Path(__file__).resolve().parent
CASES = {case.name: case for case in runpy.run_path(str(HERE / "cases/cases.py"))["CASES"]}
HOT, RED_ONLY, BLUE_ONLY, COLD = 0x401100, 0x401200, 0x401300, 0x7F0000001000
CUT = " (truncated: out of room)\n"
READ = "chacha_permute urandom_read_iter vfs_read ksys_read do_syscall_64 entry_SYSCALL_64_after_hwframe"


def user(names, pc=HOT):
    """Frame lines for names given as a list or as words; `?` is an unnamed frame."""
    lines = []
    for depth, name in enumerate(names.split() if isinstance(names, str) else names):
        place = "[/opt/app+0x1136]" if name == "?" else f": {name}+0x16/0x30 [/opt/app]"
        lines.append(f" {pc + 0x1000 * depth:#x} {place}\n")
    return "".join(lines)


def kernel(names):
    return "".join(f" 0xffffffff81000100 : {name}+0x5/0x90 [kernel]\n" for name in names.split())


def chain(name, pc=HOT):
    return user(f"{name}_leaf {name}_middle {name}_outer main __libc_start_call_main ? _start", pc)


def phase(samples, *addresses):
    return Phase(samples / HZ, {(i, address, address + 5) for i, address in enumerate(addresses)})


def score(case, *entries, phases=None):
    text = "".join(f"{frames}\t{count}\n" for frames, count in entries)
    phases = phases or {label: phase(400, HOT) for label in CASES[case].phases}
    return judge(CASES[case], phases, parse_stacktap(text))


class Parsing(unittest.TestCase):
    def test_every_kind_of_line(self):
        [stack] = parse_stacktap(
            " 0xffffffff817d09ff : vfs_read+0xcf/0x300 [kernel]\n"
            " 0xffffffffc0001000 : ext4_read+0x1/0x10 [ext4]\n"
            " 0x401136 : inl (inlined) [/my files/app]\n"
            " 0x401136 : leaf.isra.0+0x16/0x30 [/my files/app (deleted)]\n"
            " 0x401200 : a::B<int, 3>::operator[](char (&) [4]) const+0x1/0x9 [/opt/app]\n"
            " 0x401300 : <a::B as c::D>::e::h0123456789abcdef+0x1/0x9 [/opt/app]\n"
            " 0x7ffd0000 : __vdso_time+0x1/0x9 [[vdso]]\n"
            " 0x401400 [/opt/app+0x1400]\n"
            " 0x401500\n" + CUT + "\t7\n"
        )
        self.assertEqual(stack.kernel, ["vfs_read", "ext4_read"])
        self.assertEqual(
            stack.user,
            ["inl", "leaf", "a::B<int, 3>::operator[](char (&) [4]) const", "<a::B as c::D>::e", "__vdso_time",
             None, None],
        )
        self.assertEqual((stack.pc, stack.count, stack.kernel_cut, stack.user_cut), (0x401136, 7, False, True))

    def test_malformed_output_is_refused(self):
        for text in ("hello\n\t1\n", user("leaf"), user("leaf") + kernel("vfs_read") + "\t1\n"):
            with self.subTest(text), self.assertRaises(Failure):
                parse_stacktap(text)


class Judging(unittest.TestCase):
    def check(self, result, problems=(), wrong=0):
        self.assertEqual((result.problems, result.wrong), (list(problems), wrong))
        self.assertEqual(result.status, "fail" if problems else "pass")

    def test_start_up_and_exit_samples_do_not_count(self):
        cold = [(user("? ?", COLD), 30), (kernel("exit_mmap do_exit"), 30), (kernel("bprm_execve"), 30)]
        result = score("lld", (chain("skewed"), 400), *cold)
        self.check(result)
        self.assertEqual((result.samples, result.hot, result.right_percent), (490, 400, 100))

    def test_incomplete_stacks(self):
        for frames in (
            user("skewed_leaf skewed_middle") + CUT,
            user("skewed_leaf skewed_middle"),
            user("skewed_leaf skewed_outer main"),
            user("skewed_leaf skewed_outer skewed_middle main"),
            user("skewed_leaf ? skewed_middle skewed_outer main"),
            user("? ? ? ?"),
            f" {HOT:#x}\n",
            chain("skewed") + CUT,
            kernel("irqentry_exit") + CUT + chain("skewed"),
            kernel("irqentry_exit"),
            "",
        ):
            with self.subTest(frames):
                self.check(score("lld", (chain("skewed"), 396), (frames, 4)))
                self.check(score("lld", (chain("skewed"), 395), (frames, 5)), ["incomplete stacks"])

    def test_one_false_name_fails(self):
        for frames in (
            user("skewed_middle skewed_middle skewed_outer main"),
            user("skewed_leaf frame_dummy skewed_outer main"),
            user("skewed_leaf skewed_middle skewed_outer main __libc_init_first"),
            user("decoy_leaf", COLD),
        ):
            with self.subTest(frames):
                self.check(score("lld", (chain("skewed"), 399), (frames, 1)), ["false names"], wrong=1)

    def test_sample_count(self):
        self.check(score("lld"), ["too few samples"])
        self.check(score("lld", (chain("skewed"), 800)), ["too many samples"])
        self.check(score("lld", (chain("skewed"), 300), (user("?", COLD), 100)), ["too few samples"])
        self.assertAlmostEqual(score("lld", (chain("skewed"), 300)).right_percent, 75)

    def test_same_address(self):
        def both(*entries):
            phases = {"red": phase(150, HOT, RED_ONLY), "blue": phase(300, HOT, BLUE_ONLY)}
            return score("same-address", *entries, phases=phases)

        own = [(chain("red", RED_ONLY), 75), (chain("blue", BLUE_ONLY), 150)]
        common = [(chain("red"), 75), (chain("blue"), 150)]
        self.check(both(*own, *common))
        self.check(both(*own, *common, (chain("red", BLUE_ONLY), 1)), ["false names"], wrong=1)
        self.check(both(*own, (chain("red"), 225)), ["false names"], wrong=150)
        self.check(both(*own, (chain("blue"), 225)), ["false names"], wrong=75)
        self.check(both(*own, (chain("red"), 50), (chain("blue"), 150)), ["too few samples of 'red'"])

    def test_stale_debug_file(self):
        self.check(score("stale-debuglink", (user("? ? ? ? __libc_start_call_main"), 400)))
        self.check(score("stale-debuglink", (user("?"), 400)), ["incomplete stacks"])
        self.check(score("stale-debuglink", (chain("decoy"), 400)), ["false names"], wrong=400)

    def test_both_halves_of_a_syscall(self):
        below = user("read draw gather main")
        self.check(score("syscall", (kernel(READ) + below, 400)))
        for frames in (below, kernel(READ), kernel("chacha_permute vfs_read") + below):
            self.check(score("syscall", (frames, 400)), ["incomplete stacks"])

    def test_recursion_depth_is_exact(self):
        for pairs, problems in ((250, []), (249, ["incomplete stacks"])):
            self.check(score("recursion", (user("bottom " + "step_right step_left " * pairs + "main"), 400)), problems)

    def test_true_names_that_are_not_enough(self):
        self.check(score("inline", (user("mix_bits hash_key lookup try_cache serve main"), 400)))
        self.check(score("inline", (user("lookup serve main"), 400)), ["incomplete stacks"])
        self.check(score("c++", (user("_ZNK4mesh4GridIhLi3EE5relaxEl"), 400)), ["incomplete stacks"])

    def test_workload_cut_short(self):
        result = score("lld", (chain("skewed"), 50), phases={"skewed": phase(50, HOT)})
        self.check(result, ["the workload did not run to its end"])


if __name__ == "__main__":
    unittest.main()
