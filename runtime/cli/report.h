/* What a session says about itself on stderr. */
#pragma once

#include "runtime/cli/session.h"

/* The status line. */
void report_progress(struct session *session);
/* After the end probes: losses, suppressed errors, and -t. */
void report_run(struct session *session, const char *losses);
/* -v. */
void report_totals(struct session *session);
