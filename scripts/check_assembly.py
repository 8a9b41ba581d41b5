"""Compile the transport kernels for other processors, and count the vector instructions that they rely on.

python scripts/check_assembly.py [--show PROCESSOR]

Nothing is run for those processors, so any x86 machine will do.
"""

import os
import pickle
import re
import subprocess
import sys
import tempfile

PROCESSORS = {
    "haswell": ("+avx,+avx2,+fma", r"vpmaddwd.*ymm", r"vperm(d|ps).*ymm"),
    "znver4": ("+avx2,+avx512f,+avx512bw,+avx512vnni", r"vpdpwssd.*zmm", r"vperm(d|ps|[it]2d).*zmm"),
    "neoverse-n1": ("", r"smlal2?\s", r"tbl\s"),
}


def kernel():
    from synth.sampler.transport.kernels import add_gradient

    return add_gradient


def assembly(processor: str, signature: tuple) -> str:
    """In a process that Numba believes to be on that processor, or on a plain x86 one for ARM."""
    from llvmlite import binding

    from synth.spectral import simd

    if PROCESSORS[processor][0]:
        kernel().compile(signature)
        return kernel().inspect_asm(signature)
    # This machine cannot compile ARM's own instructions, so they pass through it as calls of a function.
    simd._IS_ARM, simd._IS_X86, declare = True, False, simd.cgutils.get_or_insert_function
    simd.cgutils.get_or_insert_function = lambda module, kind, name: declare(
        module, kind, name.replace("llvm.aarch64", "arm")
    )
    binding.add_symbol("arm.neon.tbl4.v16i8", 1)
    kernel().compile(signature)
    code = re.sub(r"(?m)^target .*", "", kernel().inspect_llvm(signature)).replace("@arm", "@llvm.aarch64")
    code = code.replace("@llvm.x86.atomic", "@atomic").replace(" immarg", "")  # Numba's counts of references.
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple("aarch64-linux-gnu").create_target_machine(processor)
    return machine.emit_assembly(binding.parse_assembly(code))


def main() -> None:
    import synth

    synth.texture(synth.example("gravel")[:48, :48], quality="draft")
    for processor, (features, multiply, look_up) in PROCESSORS.items():
        with tempfile.TemporaryDirectory() as cache:
            target = {"NUMBA_CPU_NAME": processor if features else "generic", "NUMBA_CPU_FEATURES": features}
            text = subprocess.check_output(
                [sys.executable, __file__, "--compile", processor],
                input=pickle.dumps(kernel().signatures[0]),
                env=os.environ | target | {"NUMBA_CACHE_DIR": cache},
            ).decode()
        counts = (len(re.findall(pattern, text)) for pattern in (multiply, look_up, "gather"))
        print(processor, "multiply-adds: {}, look-ups: {}, gathers: {}".format(*counts))
        if sys.argv[1:] == ["--show", processor]:
            print(text)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--compile"]:
        print(assembly(sys.argv[2], pickle.load(sys.stdin.buffer)))
    else:
        main()
