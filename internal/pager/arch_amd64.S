// The functions of the pager that cannot be written in C.
#include <asm/errno.h>
#include <asm/unistd.h>

#include "arch.h"

    .text

// int um_call_on_stack(void *arg, int (*function)(void *))
//
// This may use only a few words of its caller's stack. stack.c describes the stacks.
// %rbx is the header at the top of the new stack, %r12 the argument and %r13 the function.
    .globl um_call_on_stack
    .hidden um_call_on_stack
    .type um_call_on_stack, @function
um_call_on_stack:
    .cfi_startproc
    pushq %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    movq %rsp, %rbp
    .cfi_def_cfa_register %rbp
    pushq %rbx
    pushq %r12
    pushq %r13
    .cfi_offset %rbx, -24
    .cfi_offset %r12, -32
    .cfi_offset %r13, -40
    movq %rdi, %r12
    movq %rsi, %r13

    // Take a spare stack, if there is one.
    movq um_spare_stacks@gottpoff(%rip), %rcx
    movq %fs:(%rcx), %rbx
    testq %rbx, %rbx
    jz .Lmap_stack
    movq (%rbx), %rdx
    movq %rdx, %fs:(%rcx)
    movq %rbx, %rsp

    // Call the function, leave the stack, and only then offer it again.
.Lcall:
    movq %r12, %rdi
    callq *%r13
    leaq -24(%rbp), %rsp
    movq um_spare_stacks@gottpoff(%rip), %rcx
    movq %fs:(%rcx), %rdx
    movq %rdx, (%rbx)
    movq %rbx, %fs:(%rcx)
.Lreturn:
    .cfi_remember_state
    popq %r13
    popq %r12
    popq %rbx
    popq %rbp
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_restore_state

    // Map a new stack. Linux returns an error as a small negative number.
.Lmap_stack:
    movl $__NR_mmap, %eax
    xorl %edi, %edi
    movl $UM_STACK_BYTES, %esi
    movl $UM_STACK_PROTECTION, %edx
    movl $UM_STACK_MAP_FLAGS, %r10d
    movq $-1, %r8
    xorl %r9d, %r9d
    syscall
    leaq UM_STACK_BYTES-UM_STACK_HEADER_BYTES(%rax), %rbx
    testq %rax, %rax
    movl $ENOMEM, %eax
    js .Lreturn
    movq %rbx, %rsp
    movq %rbx, %rdi
    callq um_adopt_stack
    jmp .Lcall
    .cfi_endproc
    .size um_call_on_stack, . - um_call_on_stack

// bool um_peek_word(uint64_t *to, uintptr_t from)
    .globl um_peek_word, um_peek_failed
    .hidden um_peek_word, um_peek_failed
    .type um_peek_word, @function
um_peek_word:
    .cfi_startproc
    movq (%rsi), %rax
    movq %rax, (%rdi)
    movl $1, %eax
    ret
um_peek_failed:
    xorl %eax, %eax
    ret
    .cfi_endproc
    .size um_peek_word, . - um_peek_word

// bool um_copy_bytes(char *to, const char *from, size_t bytes)
    .globl um_copy_bytes, um_copy_touch
    .hidden um_copy_bytes, um_copy_touch
    .type um_copy_bytes, @function
um_copy_bytes:
    .cfi_startproc
    movq %rdx, %rcx
um_copy_touch:
    rep movsb
    movl $1, %eax
    ret
    .cfi_endproc
    .size um_copy_bytes, . - um_copy_bytes

// Without this section, the linker would make the program's stack executable.
    .section .note.GNU-stack, "", @progbits
