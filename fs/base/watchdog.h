/* On a damaged file the HDF5 library can crash, loop for ever, or fill the memory. Nothing in the
 * process can be trusted after that, so all that is left to do is to end it well.
 *
 * 1. A crash of HDF5 is a fatal signal that a thread brings on itself while it is inside that
 *    library. Any other takes its usual course, and says nothing of the file.
 * 2. A loop is one step of HDF5 that takes too much processor time. Waiting for the disk or for a
 *    lock does not count.
 * 3. So is one step that takes too much memory. Both limits grow with the file.
 * 4. In a build with a sanitizer it does nothing, so that a fault of our own is not taken for
 * damage.
 */
#pragma once

/* It is called in a signal handler, or beside a thread that holds any lock. `cause` continues "the
 * HDF5 library". It must not return. */
typedef void watchdog_ending(const char *cause);

/* Also after a fork. The ending at first prints a line that points to `bsbfs check`, and exits. */
void watchdog_start(const char *network);
void watchdog_set_ending(watchdog_ending *ending);
/* The processor time that one step may take on a small file. It is 5 s at first. */
void watchdog_set_seconds(unsigned seconds);
/* From here on a step may take 2 s, however large the file is. */
void watchdog_hurry(void);

/* For each further thread that reads the network: gives it room to report a stack overflow. */
void watchdog_add_thread(void);

/* For an ending: prints that line, and returns it without "bsbfs: ". */
const char *watchdog_report(const char *cause);
