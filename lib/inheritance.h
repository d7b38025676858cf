/* While probes are live we have more descriptors and a lower nice value. The commands that we start must not. */
#pragma once

/* Before either is changed. */
void inheritance_note(void);
/* In a child, before exec. Safe after vfork. */
void inheritance_restore(void);
