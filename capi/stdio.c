// The calls of stdio that may hand the program's memory straight to Linux. The C library makes those system calls
// itself, where io.c does not see them.
#undef _FORTIFY_SOURCE
#include <stdio.h>
#include <string.h>

#include "hold.h"
#include "next.h"

#undef fread_unlocked
#undef fwrite_unlocked

DECLARE_NEXT(fread)
DECLARE_NEXT(fwrite)
DECLARE_NEXT(fread_unlocked)
DECLARE_NEXT(fwrite_unlocked)
DECLARE_NEXT(fputs)
DECLARE_NEXT(fputs_unlocked)
DECLARE_NEXT(puts)
DECLARE_NEXT(setvbuf)
DECLARE_NEXT(setbuffer)

// This may shorten the piece.
static __attribute__((noinline)) size_t stream_piece(char *p, size_t *piece, FILE *stream, enum um_buffer_use use) {
    struct um_holds h = {0};
    const size_t bytes = *piece = um_hold_data(&h, p, *piece, use);
    if (h.error) stream->_flags |= _IO_ERR_SEEN;
    return UM_HELD_CALL(
        &h, use == UM_STORES ? NEXT(fread_unlocked)(p, 1, bytes, stream) : NEXT(fwrite_unlocked)(p, 1, bytes, stream),
        0);
}

// Pieces let the transfer of one overlap with the reading or writing of the next.
static size_t stream_pieces(char *p, size_t size, size_t count, FILE *stream, enum um_buffer_use use) {
    const size_t piece_bytes = 4 * UM_HUGE_PAGE_BYTES;
    size_t bytes, done = 0;
    if (__builtin_mul_overflow(size, count, &bytes)) {
        errno = EOVERFLOW;
        stream->_flags |= _IO_ERR_SEEN;
        return 0;
    }
    while (done < bytes) {
        size_t piece = piece_bytes - (uintptr_t)(p + done) % piece_bytes;
        if (piece > bytes - done) piece = bytes - done;
        size_t moved = stream_piece(p + done, &piece, stream, use);
        done += moved;
        if (moved < piece) break;
    }
    return size ? done / size : 0;
}

static void unlock(void *stream) { funlockfile(stream); }

static size_t stream_locked(char *p, size_t size, size_t count, FILE *stream, enum um_buffer_use use) {
    volatile size_t done;
    flockfile(stream);
    pthread_cleanup_push(unlock, stream);
    done = stream_pieces(p, size, count, stream, use);
    pthread_cleanup_pop(1);
    return done;
}

#define STREAM_CALL(name, Pointer, how, use)                                                                    \
    size_t name(Pointer p, size_t size, size_t count, FILE *stream) {                                           \
        return um_is_shared(p) ? how((char *)p, size, count, stream, use) : NEXT(name)(p, size, count, stream); \
    }

STREAM_CALL(fread, void *, stream_locked, UM_STORES)
STREAM_CALL(fwrite, const void *, stream_locked, UM_LOADS)
STREAM_CALL(fread_unlocked, void *, stream_pieces, UM_STORES)
STREAM_CALL(fwrite_unlocked, const void *, stream_pieces, UM_LOADS)

static bool overflows(size_t size, size_t count, size_t room) {
    size_t bytes;
    return __builtin_mul_overflow(size, count, &bytes) || bytes > room;
}

// With _FORTIFY_SOURCE a program calls these instead. The C library's own function reports an overflow.
#define CHECKED_READ(name, how)                                                                              \
    size_t name(void *p, size_t room, size_t size, size_t count, FILE *stream);                              \
    DECLARE_NEXT(name)                                                                                       \
    size_t name(void *p, size_t room, size_t size, size_t count, FILE *stream) {                             \
        if (um_is_shared(p) && !overflows(size, count, room)) return how(p, size, count, stream, UM_STORES); \
        return NEXT(name)(p, room, size, count, stream);                                                     \
    }

CHECKED_READ(__fread_chk, stream_locked)
CHECKED_READ(__fread_unlocked_chk, stream_pieces)

static __attribute__((noinline)) int put_held(int (*put)(const char *, FILE *), const char *text, FILE *stream) {
    struct um_holds h = {0};
    um_hold_bytes(&h, text, strlen(text), UM_LOADS);
    if (h.error) stream->_flags |= _IO_ERR_SEEN;
    return UM_HELD_CALL(&h, put(text, stream), EOF);
}

static int put_text(int (*put)(const char *, FILE *), const char *text, FILE *stream) {
    return um_is_shared(text) ? put_held(put, text, stream) : put(text, stream);
}

static int put_line(const char *text, FILE *stream) {
    (void)stream;
    return NEXT(puts)(text);
}

int fputs(const char *text, FILE *stream) { return put_text(NEXT(fputs), text, stream); }
int fputs_unlocked(const char *text, FILE *stream) { return put_text(NEXT(fputs_unlocked), text, stream); }
int puts(const char *text) { return put_text(put_line, text, stdout); }

// A stream's buffer would need a hold for as long as the stream is open. C lets a stream use one of its own instead.
int setvbuf(FILE *stream, char *buffer, int mode, size_t bytes) {
    return NEXT(setvbuf)(stream, um_is_shared(buffer) ? NULL : buffer, mode, bytes);
}

void setbuffer(FILE *stream, char *buffer, size_t bytes) {
    if (um_is_shared(buffer))
        setvbuf(stream, NULL, _IOFBF, bytes);
    else
        NEXT(setbuffer)(stream, buffer, bytes);
}

void setbuf(FILE *stream, char *buffer) { setbuffer(stream, buffer, BUFSIZ); }
