/* The names and paths that frames show: each kept once, harmless to print, and of a bounded length. */
#pragma once

struct texts *texts_create(void);
void texts_destroy(struct texts *texts);

/* Both give NULL for NULL. */
const char *texts_keep(struct texts *texts, const char *text);
/* Without its version, and demangled if it is of C++ or Rust. */
const char *texts_keep_symbol(struct texts *texts, const char *symbol);
