#include "codegen/cpu_back_end.h"

#include "codegen/kernel_steps.h"

typedef struct cpu_back_end {
    aotc_back_end base;
    aotc_target target;
    aotc_kernel_maker maker;
} cpu_back_end;

static aotc_status make_step(aotc_back_end *self, const aotc_site *site, aotc_step_draft *draft,
                             aotc_diag *diag)
{
    cpu_back_end *cpu = (cpu_back_end *)self;
    aotc_plan_operand *weights =
        site->node->kind == AOTC_NODE_COMPUTE ? NULL : &draft->inputs.items[1];
    return aotc_make_kernel_step(&cpu->maker, site, &draft->step, weights, diag);
}

static aotc_status finish(aotc_back_end *self, aotc_diag *diag)
{
    cpu_back_end *cpu = (cpu_back_end *)self;
    aotc_image *image = &self->image;
    image->program.triple = aotc_image_string(image, cpu->target.triple);
    image->program.cpu = aotc_image_string(image, cpu->target.name);
    image->program.features = aotc_image_string(image, cpu->target.features);
    AOTC_TRY(aotc_machine_flush(&cpu->maker.machine, diag));
    image->code = cpu->maker.machine.code;
    return AOTC_OK;
}

static void close_back_end(aotc_back_end *self)
{
    aotc_kernel_maker_close(&((cpu_back_end *)self)->maker);
}

aotc_status aotc_open_cpu_back_end(const aotc_target *target, aotc_product_choice products,
                                   aotc_product_advisor advisor, aotc_arena *arena,
                                   aotc_back_end **out_back_end, aotc_diag *diag)
{
    cpu_back_end *cpu = aotc_arena_zeroed(arena, 1, sizeof *cpu);
    if (!cpu)
        return aotc_out_of_memory(diag);
    cpu->base =
        (aotc_back_end){{arena, AOTC_PLAN_ALIGNMENT}, false, make_step, finish, close_back_end};
    cpu->target = *target;
    cpu->maker = (aotc_kernel_maker){&cpu->base.image, products, advisor};
    *out_back_end = &cpu->base;
    return aotc_machine_open(&cpu->maker.machine, &cpu->target, arena, diag);
}
