// Taking the place of dlsym and of the entry points where the loader has found others before ours.
//
// That happens if the program names the driver before this library, or gets this library through another one or through
// dlopen. The objects that are loaded by then are given our functions all the same, in the tables that the loader has
// filled.
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "driver.h"

struct object {
    const struct dl_phdr_info *info;
    const Elf64_Sym *symbols;
    const char *names;
    uintptr_t sealed, sealed_end; // the pages that the loader has made read-only
    bool looks_up;                // it calls dlsym
};

struct rebinding {
    void *dlsym;
    void *driver; // NULL unless the program has started it
};

static void store(const struct object *o, void **slot, void *value) {
    uintptr_t page = (uintptr_t)slot / UM_SMALL_PAGE * UM_SMALL_PAGE;
    bool is_sealed = o->sealed <= page && page < o->sealed_end;
    if (is_sealed && mprotect((void *)page, UM_SMALL_PAGE, PROT_READ | PROT_WRITE)) return;
    *slot = value;
    if (is_sealed) mprotect((void *)page, UM_SMALL_PAGE, PROT_READ);
}

static void rebind_table(struct object *o, const Elf64_Rela *table, size_t bytes, void *our_dlsym) {
    for (const Elf64_Rela *r = table; r && r < table + bytes / sizeof *r; r++) {
        unsigned type = ELF64_R_TYPE(r->r_info);
        const Elf64_Sym *symbol = &o->symbols[ELF64_R_SYM(r->r_info)];
        if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) || symbol->st_shndx != SHN_UNDEF) continue;
        const char *name = o->names + symbol->st_name;
        bool is_dlsym = strcmp(name, "dlsym") == 0;
        void *ours = is_dlsym ? our_dlsym : strncmp(name, "cu", 2) == 0 ? um_entry_named(name) : NULL;
        if (ours) store(o, (void **)(o->info->dlpi_addr + r->r_offset), ours);
        o->looks_up = o->looks_up || is_dlsym;
    }
}

// The loader has made these addresses absolute, unless the object is read-only.
static const void *address_in(const struct object *o, uintptr_t value) {
    return (const void *)(value && value < o->info->dlpi_addr ? value + o->info->dlpi_addr : value);
}

static void rebind_tables(struct object *o, const Elf64_Dyn *dynamic, void *our_dlsym) {
    uintptr_t values[DT_NUM] = {0};
    for (; dynamic->d_tag != DT_NULL; dynamic++)
        if (dynamic->d_tag < DT_NUM) values[dynamic->d_tag] = dynamic->d_un.d_val;
    o->symbols = address_in(o, values[DT_SYMTAB]);
    o->names = address_in(o, values[DT_STRTAB]);
    rebind_table(o, address_in(o, values[DT_JMPREL]), values[DT_PLTRELSZ], our_dlsym);
    rebind_table(o, address_in(o, values[DT_RELA]), values[DT_RELASZ], our_dlsym);
}

// A CUDA runtime that has started already keeps the driver's functions in its variables.
static void replace_found(const struct object *o, const Elf64_Phdr *segment) {
    size_t count;
    struct um_entry *entries = um_entries(&count);
    uintptr_t lowest = UINTPTR_MAX, highest = 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t real = (uintptr_t)entries[i].real;
        if (real && real < lowest) lowest = real;
        if (real > highest) highest = real;
    }
    uintptr_t start = o->info->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
    for (void **word = (void **)((start + 7) / 8 * 8); (uintptr_t)(word + 1) <= end; word++) {
        if ((uintptr_t)*word < lowest || (uintptr_t)*word > highest) continue;
        for (size_t i = 0; i < count; i++)
            if (*word == entries[i].real) store(o, word, entries[i].ours);
    }
}

static int rebind_object(struct dl_phdr_info *info, size_t size, void *arg) {
    (void)size;
    const struct rebinding *how = arg;
    const Elf64_Phdr *first = info->dlpi_phdr, *end = first + info->dlpi_phnum;
    if (um_is_own_code(first) || um_is_driver(info->dlpi_name)) return 0;
    struct object o = {.info = info};
    for (const Elf64_Phdr *p = first; p < end; p++) {
        if (p->p_type != PT_GNU_RELRO) continue;
        o.sealed = (info->dlpi_addr + p->p_vaddr) / UM_SMALL_PAGE * UM_SMALL_PAGE;
        o.sealed_end = (info->dlpi_addr + p->p_vaddr + p->p_memsz) / UM_SMALL_PAGE * UM_SMALL_PAGE;
    }
    for (const Elf64_Phdr *p = first; p < end; p++)
        if (p->p_type == PT_DYNAMIC) rebind_tables(&o, (const Elf64_Dyn *)(info->dlpi_addr + p->p_vaddr), how->dlsym);
    for (const Elf64_Phdr *p = first; p < end && how->driver && o.looks_up; p++)
        if (p->p_type == PT_LOAD && (p->p_flags & PF_W)) replace_found(&o, p);
    return 0;
}

static void *started_driver(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    cu_result (*count_gpus)(int *) = driver ? (cu_result(*)(int *))dlsym(driver, "cuDeviceGetCount") : NULL;
    int count;
    return count_gpus && count_gpus(&count) == 0 ? driver : NULL;
}

void um_rebind(void *our_dlsym) {
    struct rebinding how = {our_dlsym, started_driver()};
    size_t count;
    struct um_entry *entries = um_entries(&count);
    for (size_t i = 0; how.driver && i < count; i++) um_find_real(&entries[i]);
    dl_iterate_phdr(rebind_object, &how);
}
