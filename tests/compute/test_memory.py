import subprocess
import sys

import pytest

from coterie.compute.memory import require_memory


def test_a_job_that_fits_passes_and_one_that_cannot_is_refused():
    require_memory(10**8, "A small job", "")
    with pytest.raises(MemoryError, match=r"^A huge job needs 1,000,000\.0 GB.*Take less\.$"):
        require_memory(10**15, "A huge job", "Take less.")


@pytest.mark.skipif(sys.platform != "linux", reason="the limit is read from /proc")
def test_a_limit_on_address_space_counts():
    code = (
        "import resource; resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)); "
        "from coterie.compute.memory import available_memory; assert 0 < available_memory() < 1e9"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
