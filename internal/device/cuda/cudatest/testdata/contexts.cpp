// Contexts, and the runner that each has.
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "driver.h"

constexpr size_t context_bytes = 300 << 20; // a context needs this much to be free

std::string own_folder() {
    Dl_info self;
    dladdr((void *)own_folder, &self);
    std::string path = self.dli_fname;
    return path.substr(0, path.rfind('/') + 1);
}

static bool start_runner(CUcontext context) {
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets)) return false;
    context->runner = sockets[0];
    context->output = memfd_create("stand-in-output", MFD_CLOEXEC);
    fcntl(context->output, F_SETFL, O_APPEND);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, context->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, sockets[1], runner_socket);
    std::string path = own_folder() + "runner";
    char *arguments[] = {path.data(), nullptr}, *environment[] = {nullptr};
    pid_t pid;
    int error = posix_spawn(&pid, path.c_str(), &files, nullptr, arguments, environment);
    posix_spawn_file_actions_destroy(&files);
    close(sockets[1]);
    return error == 0 && TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0)) == pid;
}

static bool exchange(int socket, const Request &request, const std::string &text, int file, uint64_t *answer) {
    int pipe[2];
    if (pipe2(pipe, O_CLOEXEC)) return false;
    int files[] = {pipe[1], file};
    size_t files_bytes = file < 0 ? sizeof(int) : sizeof files;
    alignas(cmsghdr) char rights[CMSG_SPACE(sizeof files)] = {};
    iovec parts[] = {{(void *)&request, sizeof request}, {(void *)text.data(), text.size()}};
    msghdr message = {nullptr, 0, parts, 2, rights, CMSG_SPACE(files_bytes), 0};
    cmsghdr *header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(files_bytes);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), files, files_bytes);
    bool sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) > 0;
    close(pipe[1]);
    bool answered = sent && TEMP_FAILURE_RETRY(read(pipe[0], answer, sizeof *answer)) > 0;
    close(pipe[0]);
    return answered;
}

uint64_t ask(CUcontext context, const Request &request, const std::string &text, int file, Lock *lock) {
    uint64_t answer = 0;
    if (lock) lock->unlock();
    bool answered = exchange(context->runner, request, text, file, &answer);
    if (lock) lock->lock();
    if (!answered && !context->sticky) context->sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    return answer;
}

// Like the real driver, this prints into C's buffer, and only in a call that waits.
void show_output(Lock &lock, CUcontext context) {
    char text[4096];
    for (ssize_t bytes; (bytes = pread(context->output, text, sizeof text, context->shown)) > 0;) {
        context->shown += bytes;
        lock.unlock();
        fwrite(text, 1, bytes, stdout);
        lock.lock();
    }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *retained, CUdevice gpu) {
    ENTER(0);
    if (!is_gpu(gpu)) return CUDA_ERROR_INVALID_DEVICE;
    CUcontext &context = driver.contexts[gpu];
    if (!context) {
        const stand_in_gpu &g = driver.machine.gpus[gpu];
        bool is_anothers = g.compute_mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS && g.taken;
        if (is_anothers || g.compute_mode == CU_COMPUTEMODE_PROHIBITED) return CUDA_ERROR_DEVICE_UNAVAILABLE;
        if (free_bytes(gpu) < context_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
        auto made = std::make_unique<CUctx_st>();
        if (!start_runner(made.get())) return CUDA_ERROR_OPERATING_SYSTEM;
        context = made.release();
        context->gpu = gpu;
        context->legacy = new_stream(context, false);
        for (auto &[addr, mapping] : driver.mappings) {
            if (mapping.memory->gpu >= 0 && !(mapping.access >> gpu & 1)) continue;
            mapping.access &= ~(1u << gpu);
            grant(addr, mapping, gpu);
        }
    }
    *retained = context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice gpu, unsigned *flags, int *active) {
    ENTER(CAPTURE_SAFE);
    if (!is_gpu(gpu)) return CUDA_ERROR_INVALID_DEVICE;
    *flags = 0;
    *active = driver.contexts[gpu] != nullptr;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    ENTER(CAPTURE_SAFE);
    *context = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    ENTER(CAPTURE_SAFE);
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *gpu) {
    ENTER(CAPTURE_SAFE);
    if (!current) return CUDA_ERROR_INVALID_CONTEXT;
    *gpu = current->gpu;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
    ENTER(CONTEXT);
    if (limit != CU_LIMIT_STACK_SIZE) return CUDA_ERROR_UNSUPPORTED_LIMIT;
    *value = current->stack_bytes;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
    ENTER(CONTEXT);
    if (limit != CU_LIMIT_STACK_SIZE) return CUDA_ERROR_UNSUPPORTED_LIMIT;
    current->stack_bytes = value;
    return await_context(lock, current);
}

// It only waits. What the context has stays.
CUresult cuDevicePrimaryCtxReset(CUdevice gpu) {
    ENTER(0);
    if (!is_gpu(gpu)) return CUDA_ERROR_INVALID_DEVICE;
    return driver.contexts[gpu] ? await_context(lock, driver.contexts[gpu]) : CUDA_SUCCESS;
}
