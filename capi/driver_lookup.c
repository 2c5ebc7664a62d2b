// Answering dlsym and cuGetProcAddress with our entry points, and finding the driver's behind them.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "driver.h"

// From the linker.
#define HIDDEN __attribute__((visibility("hidden")))
extern struct um_entry __start_um_entry_table[] HIDDEN, __stop_um_entry_table[] HIDDEN;

#define EACH_ENTRY(e) for (struct um_entry *e = __start_um_entry_table; e < __stop_um_entry_table; e++)

struct um_entry *um_entries(size_t *count) {
    *count = __stop_um_entry_table - __start_um_entry_table;
    return __start_um_entry_table;
}

static struct um_entry *entry_named(const char *symbol) {
    EACH_ENTRY(e)
        if (strcmp(e->symbol, symbol) == 0) return e;
    return NULL;
}

void *um_entry_named(const char *symbol) {
    struct um_entry *e = entry_named(symbol);
    return e ? e->ours : NULL;
}

typedef void *dlsym_function(void *, const char *);

// Only a function with that version is found, which ours is not.
static dlsym_function *real_dlsym(void) {
    static _Atomic(dlsym_function *) real;
    if (!real) real = (dlsym_function *)dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5");
    return real;
}

static cu_result not_found(void) { return UM_CUDA_ERROR_NOT_FOUND; }

void *um_find_real(struct um_entry *e) {
    void *real = atomic_load_explicit(&e->real, memory_order_acquire);
    if (real) return real;
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    real = driver ? real_dlsym()(driver, e->symbol) : NULL;
    if (real) e->real = real;
    return real ? real : (void *)not_found;
}

// Returns what to give a caller in place of the driver's function.
static void *take_place(struct um_entry *e, void *real) {
    if (e->only_managed && !um_serves_managed()) return real;
    e->real = real;
    return e->ours;
}

bool um_is_driver(const char *path) { return strncmp(basename(path), "libcuda.so", strlen("libcuda.so")) == 0; }

// Another library may have functions of the same names, which pass calls on to the driver by way of ours.
static bool is_drivers(void *function) {
    Dl_info info;
    return dladdr(function, &info) && um_is_driver(info.dli_fname);
}

static void *look_up_in_library(void *library, const char *symbol) {
    void *found = real_dlsym()(library, symbol);
    struct um_entry *e = found ? entry_named(symbol) : NULL;
    return e && is_drivers(found) ? take_place(e, found) : found;
}

// Sanitizers call dlsym before their own strcmp works, so this calls none of the C library's string functions.
// RTLD_DEFAULT and RTLD_NEXT find our exports by themselves.
__attribute__((used)) HIDDEN dlsym_function *um_choose_dlsym(void *library, const char *symbol, const void *caller) {
    bool may_be_drivers = symbol[0] == 'c' && symbol[1] == 'u' && library != RTLD_DEFAULT && library != RTLD_NEXT;
    return may_be_drivers && !um_is_own_code(caller) ? look_up_in_library : real_dlsym();
}

// The meaning of RTLD_NEXT and RTLD_DEFAULT depends on dlsym's return address. So this jumps to the function that does
// the work, which no compiler promises to do.
__asm__(".pushsection .text\n"
        ".globl dlsym, um_dlsym\n"
        ".hidden um_dlsym\n"
        ".type dlsym, @function\n"
        "dlsym: um_dlsym:\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    mov (%rsp), %rdx\n"
        "    sub $24, %rsp\n"
        "    .cfi_adjust_cfa_offset 24\n"
        "    mov %rdi, (%rsp)\n"
        "    mov %rsi, 8(%rsp)\n"
        "    call um_choose_dlsym\n"
        "    mov (%rsp), %rdi\n"
        "    mov 8(%rsp), %rsi\n"
        "    add $24, %rsp\n"
        "    .cfi_adjust_cfa_offset -24\n"
        "    jmp *%rax\n"
        "    .cfi_endproc\n"
        ".size dlsym, . - dlsym\n"
        ".popsection");

HIDDEN dlsym_function um_dlsym;

typedef cu_result first_look_up(const char *, void **, int, uint64_t);
typedef cu_result second_look_up(const char *, void **, int, uint64_t, unsigned *);

// Asks the driver for the function of an entry point, with the form of cuGetProcAddress that the program has used.
static void *ask_for(const struct um_entry *e, struct um_entry *look_up) {
    enum { FIRST_PER_THREAD = 7000 };
    int version = e->per_thread && e->version < FIRST_PER_THREAD ? FIRST_PER_THREAD : e->version;
    uint64_t flags =
        e->per_thread ? UM_CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : UM_CU_GET_PROC_ADDRESS_LEGACY_STREAM;
    void *found = NULL;
    unsigned status;
    if (look_up->version < 12000)
        ((first_look_up *)um_find_real(look_up))(e->name, &found, version, flags);
    else
        ((second_look_up *)um_find_real(look_up))(e->name, &found, version, flags, &status);
    return found;
}

// A name has several functions, with different parameters. Comparing addresses tells which the driver has chosen.
static cu_result replace(cu_result result, const char *name, void **found, struct um_entry *look_up) {
    if (result || !found || !*found) return result;
    EACH_ENTRY(e) {
        if (strcmp(e->name, name) != 0 || ask_for(e, look_up) != *found) continue;
        *found = take_place(e, *found);
        break;
    }
    return 0;
}

ENTRY(cuGetProcAddress, , 11030, (const char *name, void **found, int version, uint64_t flags),
      return replace(REAL(name, found, version, flags), name, found, entry);)

ENTRY(cuGetProcAddress, _v2, 12000, (const char *name, void **found, int version, uint64_t flags, unsigned *status),
      return replace(REAL(name, found, version, flags, status), name, found, entry);)

__attribute__((constructor(101))) static void come_first(void) {
    void *program = dlopen(NULL, RTLD_LAZY);
    bool is_first =
        um_is_own_code(real_dlsym()(program, "dlsym")) && um_is_own_code(real_dlsym()(program, "cuLaunchKernel"));
    if (!is_first) um_rebind((void *)um_dlsym);
    dlerror(); // a look-up that has failed here is not the program's
}

cu_result um_refuse(const char *reason) {
    um_set_error((char *)reason);
    fprintf(stderr, "%s\n", reason);
    return UM_CUDA_ERROR_NOT_SUPPORTED;
}

cu_result um_driver_result(int status) {
    switch (status) {
    case UNIMEM_OK: return 0;
    case UNIMEM_INVALID: return UM_CUDA_ERROR_INVALID_VALUE;
    }
    fprintf(stderr, "%s\n", unimem_last_error());
    return status == UNIMEM_OUT_OF_MEMORY ? UM_CUDA_ERROR_OUT_OF_MEMORY
           : status == UNIMEM_DEVICE_LOST ? UM_CUDA_ERROR_LAUNCH_FAILED
                                          : UM_CUDA_ERROR_NOT_SUPPORTED;
}

// After a kernel has failed, the driver knows better than we do how it has.
cu_result um_work_result(int status, const struct um_cuda_work *work) {
    if (work->result) return work->result;
    cu_result ours = um_driver_result(status);
    cu_result drivers = status == UNIMEM_DEVICE_LOST ? um_cuda_await_stream(work->stream) : 0;
    return drivers ? drivers : ours;
}
