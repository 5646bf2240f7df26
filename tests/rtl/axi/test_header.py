import subprocess

from hlsgen_rtl.axi import c_header
from hlsgen_rtl.ports import Circuit, KernelPorts, MemoryPort, ScalarPort
from tests import tools


def test_the_header_is_c_whatever_the_names(tmp_path):
    ports = KernelPorts(
        inputs=(ScalarPort("n", 8), ScalarPort("N", 64), ScalarPort("int_base", 64)),
        results=(ScalarPort("result", 33),),
        memories=(
            MemoryPort("int", "port", 32, 32, reads=True, writes=False),
            MemoryPort("heap", "port", 64, 32, reads=True, writes=False, byte_addressed=True),
        ),
    )
    expected = {"ARG_int_base": 8, "ARG_n": 16, "ARG_N": 24, "RESULT_result": 32, "SIZE": 40}
    expected |= {"BITS_result": 33, "ERROR_BIT_heap": 1}
    claims = [f'_Static_assert(F_E9__{name} == {n}, "");' for name, n in expected.items()]
    header = c_header(Circuit("fé", ports, component=None))
    assert "heap_base" not in header
    source = tmp_path / "use.c"
    source.write_text("\n".join([header, *claims]), encoding="ascii")
    subprocess.run([tools.require("cc"), "-Wall", "-Werror", "-fsyntax-only", source], check=True)
