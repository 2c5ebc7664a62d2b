// The C library's I/O on shared memory. Each call meets memory that a kernel has just written.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "rig.h"

enum { N = 5000 }; // more than a stream's buffer, so that stdio gives Linux the program's own memory

// Returns N bytes of a value, which only the device has.
static unsigned char *computed(int value) {
    unsigned char *p = shared(N);
    add(p, N, value);
    return p;
}

// Reports whether a kernel finds N bytes of a value.
static bool arrived(unsigned char *p, int value) {
    add(p, N, 1);
    return all_are(p, N, value + 1);
}

// Makes a copy of some bytes that only the device has.
static void *on_device(const void *from, size_t bytes) {
    void *p = memcpy(shared(bytes), from, bytes);
    add(p, bytes, 0);
    return p;
}

static unsigned char *blocked_on;

static void *read_for_ever(void *file) { return (void *)read((size_t)file, blocked_on, 1); }

static void plain_calls(void) {
    const size_t n = 9 * PAGE + 3;
    unsigned char *x = shared(n), *y = shared(n);
    FILE *stream = tmpfile();
    int file = fileno(tmpfile()), pair[2];
    add(x, n, 1);
    CHECK(fwrite(x, 3, n / 3, stream) == n / 3 && write(file, x, n) == (ssize_t)n);
    add(x, n, 1);
    CHECK(stats_of(x).bytes_to_device == 0 && pwrite(file, x, 5, 1) == 5);

    rewind(stream), add(y, n, 7);
    CHECK(fread(y + 1, 2, n / 2, stream) == n / 2 && fread(y, 1, 1, stream) == 1 && fread(y, 1, 1, stream) == 0 &&
          feof(stream));
    add(y, n, 1);
    CHECK(all_are(y, n, 2) && pread(file, y, n, 2) == (ssize_t)n - 2);
    add(y, n, 1);
    CHECK(all_are(y, 4, 3) && all_are(y + 4, n - 6, 2) && y[n - 1] == 3 && lseek(file, 0, SEEK_SET) == 0 &&
          read(file, y, 2) == 2 && y[1] == 2);

    CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) && write(pair[0], x, 10) == 10 && read(pair[1], y, n) == 10);
    CHECK(read(-1, y, 1) == -1 && errno == EBADF && read(file, y + 1, n) == -1 && errno == EFAULT &&
          read(file, y, 0) == 0);
    CHECK(fread(y, SIZE_MAX, 2, stream) == 0 && ferror(stream));

    char head[2] = "ab";
    add(memset(x, 8, 4), 4, 1), add(y, 4, 1);
    CHECK(writev(pair[0], (struct iovec[]){{head, 1}, {x, 4}}, 2) == 5);
    CHECK(readv(pair[1], (struct iovec[]){{y, 2}, {head, 1}, {y + 2, 2}}, 3) == 5 && y[0] == 'a' && head[0] == 9 &&
          all_are(y + 1, 3, 9));
    CHECK(writev(file, (struct iovec[]){{y, 1}, {x + 1, n}}, 2) == -1 && errno == EFAULT);

    // A cancelled read lets go of its memory.
    pthread_t reader;
    blocked_on = y;
    pthread_create(&reader, NULL, read_for_ever, (void *)(size_t)pair[1]);
    usleep(20000);
    CHECK(!pthread_cancel(reader) && !pthread_join(reader, NULL) && !gmacFree(y));
    clearerr(stream);
    CHECK(write(file, y, 1) == -1 && errno == EFAULT && fwrite(y, 1, 1, stream) == 0 && ferror(stream));
}

static void positioned_vectors(void) {
    int file = fileno(tmpfile());
#define ROUND_TRIP(value, write_call, read_call, ...)                                                   \
    do {                                                                                                \
        unsigned char *to = computed(99);                                                               \
        CHECK(write_call(file, &(struct iovec){computed(value), N}, 1, 7, ##__VA_ARGS__) == N);         \
        CHECK(read_call(file, &(struct iovec){to, N}, 1, 7, ##__VA_ARGS__) == N && arrived(to, value)); \
    } while (0)
    ROUND_TRIP(1, pwritev, preadv);
    ROUND_TRIP(2, pwritev64, preadv64);
    ROUND_TRIP(3, pwritev2, preadv2, 0);
    ROUND_TRIP(4, pwritev64v2, preadv64v2, 0);

    // This vector is long, and lies in shared memory itself.
    struct iovec parts[N / 100];
    unsigned char *to = computed(99);
    for (int i = 0; i < N / 100; i++) parts[i] = (struct iovec){to + 100 * i, 100};
    CHECK(preadv(file, on_device(parts, sizeof parts), N / 100, 7) == N && arrived(to, 4) && !gmacFree(to));
}

static void sockets(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int udp = socket(AF_INET, SOCK_DGRAM, 0);
    CHECK(!bind(udp, &address, length) && !getsockname(udp, &address, &length));
    unsigned char *to = computed(99);
    struct sockaddr_in *sender = (struct sockaddr_in *)computed(99);
    CHECK(sendto(udp, computed(1), N, 0, (struct sockaddr *)on_device(&address, length), length) == N);
    CHECK(recvfrom(udp, to, N, 0, sender, on_device(&length, sizeof length)) == N && arrived(to, 1));
    CHECK(sender->sin_port == address.sin_port && !connect(udp, &address, length));

    CHECK(send(udp, computed(2), N, 0) == N && recv(udp, to = computed(99), N, 0) == N && arrived(to, 2));

    struct msghdr out = {.msg_iov = &(struct iovec){computed(3), N}, .msg_iovlen = 1};
    struct msghdr in = {
        sender = (struct sockaddr_in *)computed(99), length, &(struct iovec){to = computed(99), N}, 1, NULL, 0, 0};
    CHECK(sendmsg(udp, on_device(&out, sizeof out), 0) == N && recvmsg(udp, on_device(&in, sizeof in), 0) == N);
    CHECK(arrived(to, 3) && sender->sin_port == address.sin_port);

    struct iovec sent[] = {{computed(4), N}, {computed(5), N}}, got[] = {{computed(99), N}, {computed(99), N}};
    struct mmsghdr outs[2] = {0}, ins[2] = {0};
    for (int i = 0; i < 2; i++) {
        outs[i].msg_hdr = (struct msghdr){.msg_iov = &sent[i], .msg_iovlen = 1};
        ins[i].msg_hdr = (struct msghdr){.msg_iov = &got[i], .msg_iovlen = 1};
    }
    CHECK(sendmmsg(udp, on_device(outs, sizeof outs), 2, 0) == 2 && recvmmsg(udp, ins, 2, 0, NULL) == 2);
    CHECK(arrived(got[0].iov_base, 4) && arrived(got[1].iov_base, 5) && ins[1].msg_len == N);
    void *volatile nowhere = (void *)4096;
    CHECK(sendmsg(udp, nowhere, 0) == -1 && errno == EFAULT && writev(udp, nowhere, 1) == -1 && errno == EFAULT);
}

static void random_bytes(void) {
    unsigned char *x = computed(1), *y = computed(1);
    CHECK(getrandom(x, 256, 0) == 256 && !all_are(x, 256, 1) && !getentropy(y, 256) && !all_are(y, 256, 1));
}

// A compiler chooses these only where it knows a buffer's size, and that differs between compilers.
ssize_t __read_chk(int, void *, size_t, size_t);
ssize_t __pread_chk(int, void *, size_t, off_t, size_t);
ssize_t __pread64_chk(int, void *, size_t, off64_t, size_t);
ssize_t __recv_chk(int, void *, size_t, size_t, int);
ssize_t __recvfrom_chk(int, void *, size_t, size_t, int, __SOCKADDR_ARG, socklen_t *);
size_t __fread_chk(void *, size_t, size_t, size_t, FILE *);
size_t __fread_unlocked_chk(void *, size_t, size_t, size_t, FILE *);

static void fortified_calls(void) {
    FILE *zeros = fopen("/dev/zero", "rb");
    int file = fileno(zeros), pair[2];
    unsigned char *to;
    CHECK(__read_chk(file, to = computed(9), N, N) == N && arrived(to, 0));
    CHECK(__pread_chk(file, to = computed(9), N, 0, N) == N && arrived(to, 0));
    CHECK(__pread64_chk(file, to = computed(9), N, 0, N) == N && arrived(to, 0));
    CHECK(__fread_chk(to = computed(9), N, 1, N, zeros) == N && arrived(to, 0));
    zeros = fopen("/dev/zero", "rb"); // with nothing in its buffer
    CHECK(__fread_unlocked_chk(to = computed(9), N, 1, N, zeros) == N && arrived(to, 0));
    CHECK(!socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) && write(pair[0], computed(1), N) == N &&
          write(pair[0], computed(2), N) == N);
    CHECK(__recv_chk(pair[1], to = computed(9), N, N, 0) == N && arrived(to, 1));
    CHECK(__recvfrom_chk(pair[1], to = computed(9), N, N, 0, NULL, NULL) == N && arrived(to, 2));
}

static void fortified_overflow(void) { CHECK(__fread_chk(computed(1), N - 1, 1, N, fopen("/dev/zero", "rb")) == N); }

static atomic_bool writing = true;

static void *keep_launching(void *p) {
    while (writing) add(p, 1, 0);
    return NULL;
}

// Launches take the text's block away, perhaps between strlen and the system call.
static void strings(void) {
    enum { TIMES = 300 };
    char *text = (char *)shared(N + 1);
    add(text, N, 'a');
    pthread_t launcher;
    pthread_create(&launcher, NULL, keep_launching, text);
    FILE *file = tmpfile(), *before = stdout;
    CHECK(!setvbuf(file, NULL, _IONBF, 0));
    stdout = file;
    for (int i = 0; i < TIMES; i++) CHECK(fputs(text, file) >= 0 && fputs_unlocked(text, file) >= 0 && puts(text) >= 0);
    stdout = before;
    writing = false;
    CHECK(!pthread_join(launcher, NULL) && ftell(file) == TIMES * (3 * N + 1));
}

static void stream_buffers(void) {
    for (int how = 0; how < 3; how++) {
        char *buffer = (char *)shared(BUFSIZ), got[4] = "";
        FILE *file = tmpfile();
        if (how == 0) CHECK(!setvbuf(file, buffer, _IOFBF, BUFSIZ));
        if (how == 1) setbuffer(file, buffer, BUFSIZ);
        if (how == 2) setbuf(file, buffer);
        CHECK(fprintf(file, "%d", 123) == 3);
        add(buffer, 1, 0);
        CHECK(!fflush(file) && pread(fileno(file), got, 3, 0) == 3 && !strcmp(got, "123"));
    }
}

// The host has room for 8 MiB.
static void short_calls(void) {
    const size_t n = (10 << 20) + 3;
    unsigned char *x = shared(n), *y = shared(n);
    FILE *stream = tmpfile();
    unimem_held held;
    add(x, n, 1);
    CHECK(unimem_hold(&held, x, n) == UNIMEM_OUT_OF_MEMORY);
    CHECK(pwrite(fileno(stream), x, n, 0) == 4 << 20);
    CHECK(preadv(fileno(stream), &(struct iovec){y, n}, 1, 0) == 4 << 20);
    CHECK(fwrite(x, 1, n, stream) == n);
    rewind(stream);
    CHECK(fread(y, 1, n, stream) == n);
    add(y, n, 1);
    CHECK(all_are(y, n, 2) && stats_of(NULL).host_bytes <= 8 << 20);
}

int main(int argc, char **argv) {
    CASE(plain_calls);
    CASE(positioned_vectors);
    CASE(sockets);
    CASE(random_bytes);
    CASE(fortified_calls);
    CASE(fortified_overflow);
    CASE(strings);
    CASE(short_calls);
    CASE(stream_buffers);
    return 2;
}
