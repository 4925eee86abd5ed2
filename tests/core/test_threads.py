import subprocess
import sys
import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from posenc._core.threads import in_parallel, one_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_every_job_is_done_once_though_jobs_share_out_jobs():
    done = []
    in_parallel(lambda n: in_parallel(done.append, range(10 * n, 10 * n + 10), 2), range(50), 2)
    assert sorted(done) == list(range(500))


def test_an_error_in_a_helper_reaches_the_caller():
    both = threading.Barrier(2, timeout=30)
    caller = threading.current_thread()

    def work(_):
        both.wait()
        if threading.current_thread() is not caller:
            raise IndexError("in the helper")

    with pytest.raises(IndexError, match="in the helper"):
        in_parallel(work, range(2), 2)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_process_gets_helpers_of_its_own():
    code = """if True:
        import os, threading
        from posenc._core.threads import in_parallel
        def meet():
            both = threading.Barrier(2, timeout=10)
            in_parallel(lambda _: both.wait(), range(2), 2)
        meet()
        if os.fork():
            raise SystemExit(bool(os.wait()[1]))
        meet()"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_blas_gets_its_threads_back_when_callers_overlap():
    with threadpool_limits(2, "blas"):
        first, second = one_thread(), one_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert blas_threads() <= {1}
        second.__exit__(None, None, None)
        assert blas_threads() <= {2}
