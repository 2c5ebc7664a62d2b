// The process that runs the kernels of a cpu or sim device. It ends when its sockets close.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "control.h"
#include "queue.h"

int main() {
    um_leave_program();
    prctl(PR_SET_NAME, "unimem-worker");
    close(UM_FD_PROGRAM);
    rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max; // each module takes one
        setrlimit(RLIMIT_NOFILE, &files);
    }
    shared_status =
        (um_shared_status *)mmap(nullptr, sizeof *shared_status, PROT_READ | PROT_WRITE, MAP_SHARED, UM_FD_STATUS, 0);
    if (shared_status == MAP_FAILED || madvise(shared_status, sizeof *shared_status, MADV_DONTDUMP)) return 1;
    catch_crashes();

    Cores cores;
    Control control;
    start_thread([&] { control.serve(); });

    // This thread never waits for work to be done, so the program never waits long to send it.
    static Queue *queues[UM_MAX_QUEUES];
    static struct {
        um_work work;
        char params[UM_MAX_PARAM_BYTES];
    } packet;
    for (;;) {
        ssize_t bytes = recv(UM_FD_WORK, &packet, sizeof packet, 0);
        if (bytes < 0 && errno == EINTR) continue;
        if (bytes < (ssize_t)sizeof packet.work) _exit(0);
        Queue *&queue = queues[packet.work.queue];
        if (packet.work.kind == UM_CLOSE_QUEUE) {
            if (queue) queue->close();
            queue = nullptr;
            continue;
        }
        if (!queue) queue = Queue::start(cores);
        queue->push(packet.work, packet.params, bytes - sizeof packet.work);
    }
}
