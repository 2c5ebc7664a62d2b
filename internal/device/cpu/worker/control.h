// Answers the program's requests to map memory and to load code.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "grants.h"
#include "module.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

class Control {
public:
    void serve() {
        for (;;) {
            um_request request;
            receive(&request, sizeof request);
            std::string text(request.text_bytes, '\0');
            std::string error;
            receive(text.data(), text.size());
            um_reply reply = {};
            try {
                reply.value = answer(request, text);
            } catch (const std::exception &e) {
                error = e.what();
            }
            if (passed >= 0) close(std::exchange(passed, -1));
            reply.text_bytes = error.size();
            error.insert(0, (char *)&reply, sizeof reply);
            if (!write_all(UM_FD_CONTROL, error)) _exit(0);
            if (request.kind == UM_GET && !write_all(UM_FD_CONTROL, {(char *)request.addr, request.bytes})) _exit(0);
        }
    }

private:
    static constexpr size_t huge_page = 2 << 20;

    void receive(void *buffer, size_t bytes) {
        for (size_t done = 0; done < bytes;) {
            iovec part = {(char *)buffer + done, bytes - done};
            alignas(cmsghdr) char rights[CMSG_SPACE(sizeof passed)];
            msghdr message = {nullptr, 0, &part, 1, rights, sizeof rights, 0};
            ssize_t n = recvmsg(UM_FD_CONTROL, &message, 0);
            if (n > 0 && CMSG_FIRSTHDR(&message)) memcpy(&passed, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof passed);
            if (n > 0)
                done += n;
            else if (n == 0 || errno != EINTR)
                _exit(0);
        }
    }

    static bool write_all(int fd, std::string_view text) {
        for (size_t done = 0; done < text.size();) {
            ssize_t n = write(fd, text.data() + done, text.size() - done);
            if (n >= 0)
                done += n;
            else if (errno != EINTR)
                return false;
        }
        return true;
    }

    static void require(bool ok, const char *operation) {
        if (!ok) throw std::runtime_error(std::string(operation) + ": " + strerror(errno));
    }

    static void map(uintptr_t addr, size_t bytes, int protection, int flags, int file, off_t offset) {
        require(mmap((void *)addr, bytes, protection, MAP_SHARED | flags, file, offset) == (void *)addr, "mmap");
        // A core dump would fill in the whole file.
        require(madvise((void *)addr, bytes, MADV_DONTDUMP) == 0, "madvise");
        madvise((void *)addr, bytes, MADV_HUGEPAGE); // only for speed
    }

    uint64_t answer(const um_request &r, const std::string &text) {
        constexpr int read_write = PROT_READ | PROT_WRITE;
        switch (r.kind) {
        case UM_ATTACH_IN_PLACE: map(r.addr, r.bytes, read_write, MAP_FIXED_NOREPLACE, UM_FD_HOST, 0); return 0;
        case UM_ATTACH_DISCRETE:
            base = r.addr;
            Grants::watch(r.addr, 2 * r.bytes);
            map(r.addr, r.bytes, PROT_NONE, MAP_FIXED_NOREPLACE, UM_FD_SIM, 0);
            map(r.addr + r.bytes, r.bytes, read_write, MAP_FIXED_NOREPLACE, UM_FD_HOST, 0);
            return 0;
        case UM_BACK:
            map(r.addr, r.bytes, read_write, MAP_FIXED, UM_FD_SIM, r.addr - base);
            // A GPU's fresh memory is not zero, and code that takes it to be must fail here too.
            for (size_t offset = 0; offset < r.bytes; offset += huge_page) memset((char *)r.addr + offset, 0xa5, 4096);
            madvise((void *)r.addr, r.bytes, MADV_COLLAPSE); // only for speed
            return 0;
        case UM_UNBACK:
            map(r.addr, r.bytes, PROT_NONE, MAP_FIXED, UM_FD_SIM, r.addr - base);
            require(fallocate(UM_FD_SIM, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, r.addr - base, r.bytes) == 0,
                    "fallocate");
            return 0;
        case UM_MAP_IN_PLACE: map(r.addr, r.bytes, read_write, MAP_FIXED, UM_FD_HOST, r.addr - base); return 0;
        case UM_MAP_PEER: map(r.addr, r.bytes, read_write, MAP_FIXED, UM_FD_SIM, r.addr - base); return 0;
        case UM_UNMAP: map(r.addr, r.bytes, PROT_NONE, MAP_FIXED, UM_FD_SIM, r.addr - base); return 0;
        case UM_LOAD: return (uint64_t) new Module(file_with(text.substr(r.bytes)), text.substr(0, r.bytes));
        case UM_FUNCTION:
            return (uint64_t)((Module *)r.addr)->kernel(text.c_str(), text.substr(text.find('\0') + 1), r.bytes);
        case UM_VARIABLE: return *(uint64_t *)((Module *)r.addr)->find(text.c_str());
        case UM_SET: Constants::set((void *)r.addr, text.data(), text.size()); return 0;
        case UM_GET: return 0; // the contents follow the reply
        case UM_UNLOAD: delete (Module *)r.addr; return 0;
        case UM_MADE:
            allocations.add({r.addr, r.bytes, time_in(text), Allocation::never, text.substr(sizeof(uint64_t))});
            return 0;
        case UM_FREED_AT: allocations.remove(r.addr, time_in(text)); return 0;
        case UM_IMPORT: map(r.addr, r.bytes, read_write, MAP_FIXED_NOREPLACE, passed, 0); return 0;
        case UM_SHADOW: require(Outputs::map_shadow(passed, r.bytes), "map the checker's shadow"); return 0;
        case UM_RELEASE: require(munmap((void *)r.addr, r.bytes) == 0, "munmap"); return 0;
        }
        throw std::runtime_error("unknown request");
    }

    static uint64_t time_in(const std::string &text) {
        uint64_t time;
        memcpy(&time, text.data(), sizeof time);
        return time;
    }

    static int file_with(const std::string &code) {
        int file = memfd_create("unimem-module", MFD_CLOEXEC);
        require(file >= 0, "memfd_create");
        if (write_all(file, code)) return file;
        std::string cause = strerror(errno);
        close(file);
        throw std::runtime_error("write a module: " + cause);
    }

    uintptr_t base = 0;
    int passed = -1; // with the request being answered
};
