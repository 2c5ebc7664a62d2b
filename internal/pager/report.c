// Messages for failures that no call can return.
#include <stdio.h>

#include "checker.h"

static const char *reason_for(int status) {
    switch (status) {
    case UM_FREED: return "the memory has been freed";
    case UM_NO_MAPPINGS: return "out of memory mappings; raise vm.max_map_count";
    case UM_NO_ROOM:
        return "the host has no room to hold that much; release some holds, or raise the host memory limit";
    default: return "out of memory";
    }
}

// A kernel chooses the text of its panic, which must not steer a terminal.
static int copy_printable(char *to, const char *text, size_t most) {
    size_t n = 0;
    for (; n < most && text[n]; n++) to[n] = text[n] >= ' ' && text[n] <= '~' ? text[n] : '?';
    return n;
}

void um_report(const struct um_watch *w, const char *action, uintptr_t addr, int status) {
    char line[768], text[UM_FINDING_BYTES];
    int n = snprintf(line, sizeof line, "unimem: %s at %#lx: ", action, (unsigned long)addr);
    if (!w) {
        n += snprintf(line + n, sizeof line - n,
                      "the memory's Runtime has been closed, or its shmem.Run has returned\n");
    } else if (status >= UM_PANICKED) {
        const struct um_alarm *alarm = um_alarm_at(w->space, status - UM_PANICKED);
        n += snprintf(line + n, sizeof line - n, "the data is undefined, because a kernel has panicked: ");
        int copied = copy_printable(line + n, alarm->text, sizeof alarm->text);
        n += copied ? copied
                    : snprintf(line + n, sizeof line - n, "another goroutine's wait has just returned the cause");
        line[n++] = '\n';
    } else if (status >= UM_LOST) {
        const struct um_attached_device *dev = &w->space->devices[status - UM_LOST];
        n += snprintf(line + n, sizeof line - n, "%s: device lost: %s\n", dev->counters->name, dev->loss);
    } else if (status == UM_UNWRITTEN) {
        um_describe_finding(w->space, text);
        n += snprintf(line + n, sizeof line - n, "%s\n", text);
    } else if (status == UM_FREED && um_describe_freed(w->space, addr, text)) {
        n += snprintf(line + n, sizeof line - n, "%s: it was in %s\n", reason_for(status), text);
    } else {
        n += snprintf(line + n, sizeof line - n, "%s\n", reason_for(status));
    }
    um_say(line, n);
}
