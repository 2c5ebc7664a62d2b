#include "expect.cuh"

typedef unsigned long long u64;

CHECKS(special_registers) {
    const unsigned lane = threadIdx.x % 32;
    unsigned got[6], sm, sms;
    asm("mov.u32 %0, %%laneid;" : "=r"(got[0]));
    asm volatile("mov.u32 %0, %%lanemask_lt;\n\t"
                 "mov.u32 %1, %%lanemask_le; // a comment\n\t"
                 "mov.u32 %2, %%lanemask_gt; mov.u32 %3, %%lanemask_ge;"
                 : "=r"(got[1]), "=r"(got[2]), "=r"(got[3]), "=r"(got[4]));
    __asm__ __volatile__("{ mov.u32 %0, %ctaid.x; mov.u32 %1, %smid; mov.u32 %2, %nsmid; }" : "=r"(got[5]), "=r"(sm), "=r"(sms));
    EXPECT(got[0] == lane && got[5] == blockIdx.x && sm < sms);
    EXPECT(got[1] == (1u << lane) - 1 && got[2] == got[1] + (1u << lane) && got[3] == ~got[2] && got[4] == ~got[1]);
}

#define EXTRACT(result, x, at, length) \
    asm("bfe.u32 %0, %1, %2, %3;"      \
        : "=r"(result)                 \
        : "r"(x), "r"(at), "r"(length))

CHECKS(bit_fields) {
    const unsigned x = 0x89abcdefu * (threadIdx.x + 1), y = ~x * 77, at = threadIdx.x % 40;
    for (unsigned length = 0; length < 40; length += 3) {
        unsigned field, extended, inserted, want_field = 0, want_extended = 0, want_inserted = y;
        EXTRACT(field, x, at, length);
        asm("bfe.s32 %0, %1, %2, %3;" : "=r"(extended) : "r"(x), "r"(at), "r"(length));
        asm("bfi.b32 %0, %1, %2, %3, %4;" : "=r"(inserted) : "r"(x), "r"(y), "r"(at), "r"(length));
        for (unsigned i = 0; i < 32 && length > 0; i++) {
            want_extended |= (x >> min(at + min(i, length - 1), 31u) & 1) << i;
            if (i >= length || at + i >= 32) continue;
            want_field |= (x >> (at + i) & 1) << i;
            want_inserted = (want_inserted & ~(1u << (at + i))) | (x >> i & 1) << (at + i);
        }
        EXPECT(field == want_field);
        EXPECT(extended == want_extended);
        EXPECT(inserted == want_inserted);
    }
    unsigned z;
    asm("lop3.b32 %0, %1, %2, 0xff00ff00, %3;" : "=r"(z) : "r"(x), "r"(y), "n"((0xf0 & ~0xcc) ^ 0xaa));
    EXPECT(z == ((x & ~y) ^ 0xff00ff00));
    asm("prmt.b32 %0, %1, %2, 0x7984;" : "=r"(z) : "r"(0x00007f80), "r"(y));
    EXPECT(z == ((y & 0xff0000ff) | 0xff00));
    asm("bfind.u32 %0, %1;" : "=r"(z) : "r"(threadIdx.x));
    EXPECT(z == 31 - __clz(threadIdx.x));
    asm("shf.l.wrap.b32 %0, %1, %1, 8;" : "=r"(z) : "r"(x));
    EXPECT(z == (x << 8 | x >> 24));
}

CHECKS(carries) {
    const u64 a = 0x9e3779b97f4a7c15 * threadIdx.x, b = threadIdx.x % 4 ? a * a : ~0ull;
    unsigned low = a, high = a >> 32, carry;
    asm volatile("add.cc.u32 %0, %0, %1;" : "+r"(low) : "r"(unsigned(b)));
    asm volatile("addc.cc.u32 %0, %0, %1;" : "+r"(high) : "r"(unsigned(b >> 32)));
    asm volatile("addc.u32 %0, 0, 0;" : "=r"(carry));
    EXPECT((u64(high) << 32 | low) == a + b && carry == (a + b < a));
    asm("sub.cc.u32 %0, %0, %3; subc.cc.u32 %1, %1, %4; subc.u32 %2, %2, 0;"
        : "+r"(low), "+r"(high), "+r"(carry)
        : "r"(unsigned(b)), "r"(unsigned(b >> 32)));
    EXPECT((u64(high) << 32 | low) == a && carry == 0);
    u64 bottom, top;
    asm("mad.lo.cc.u64 %0, %2, %3, %3; madc.hi.u64 %1, %2, %3, 0;" : "=l"(bottom), "=l"(top) : "l"(a), "l"(b));
    EXPECT(bottom == (a + 1) * b && top == __umul64hi(a + 1, b));
    asm("mul.wide.s32 %0, %1, -3;" : "=l"(top) : "r"(low));
    EXPECT(top == u64(int(low) * -3ll));
}

CHECKS(reals) {
    const float x = real(threadIdx.x);
    float y;
    asm("tanh.approx.f32 %0, %1;" : "=f"(y) : "f"(x));
    EXPECT(fabsf(y - tanhf(x)) < 1e-3f);
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(-130.0f - threadIdx.x));
    EXPECT(__float_as_uint(y) == 0);
    unsigned bits;
    asm("fma.rn.f32 %0, %2, 0f40000000, %2; mov.b32 %1, %0;" : "=f"(y), "=r"(bits) : "f"(x));
    EXPECT(y == 3 * x && bits == __float_as_uint(y));
}

__device__ float4 vectors[2][64];
__device__ unsigned flags[2];

CHECKS(loads_and_stores) {
    float4 *own = &vectors[blockIdx.x][threadIdx.x], *other = &vectors[blockIdx.x][63 - threadIdx.x], v;
    asm volatile("st.global.cs.v4.f32 [%0], {%1, %2, %2, %1};" ::"l"(own), "f"(float(threadIdx.x)), "f"(-2.0f) : "memory");
    asm volatile("bar.sync 0;" ::: "memory");
    asm volatile("ld.global.L1::no_allocate.v4.f32 {%0,%1,%2,%3}, [%4];" : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w) : "l"(other) : "memory");
    EXPECT(v.x == 63 - threadIdx.x && v.y == -2 && v.z == -2 && v.w == v.x);
    int byte;
    asm volatile("ld.global.cg.s8 %0, [%1+7];" : "=r"(byte) : "l"(other) : "memory");
    EXPECT(byte == -0x40);
    asm volatile("" ::: "memory");

    // The first warp waits for the second.
    unsigned *flag = &flags[blockIdx.x], seen = 0;
    if (threadIdx.x == 32) asm volatile("st.release.gpu.global.u32 [%0], 7;" ::"l"(flag) : "memory");
    for (int i = 0; threadIdx.x == 0 && seen == 0 && i < 1000000; i++)
        asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(seen) : "l"(flag) : "memory");
    EXPECT(threadIdx.x != 0 || seen == 7);
}
