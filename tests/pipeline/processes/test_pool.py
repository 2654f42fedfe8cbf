import threading
from concurrent.futures import CancelledError

import pytest

from salientshape.files.filesystems import CONCURRENCY
from salientshape.processes.pool import PARTS_PER_THREAD, Gate, local_executor


def test_an_abandoned_part_is_read_no_further():
    reading, left, reads = threading.Barrier(CONCURRENCY + 1), threading.Event(), []

    class Slow:
        load = 1

        def read(self):
            reads.append(threading.current_thread())
            reading.wait(60)
            left.wait()

    def parts():
        yield [Slow()] * (2 * CONCURRENCY)
        reading.wait()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), local_executor(None, 1, 10_000) as executor:
        list(executor.map(lambda job, part, lane: lane.carry(None, None, part), parts()))
    left.set()
    for thread in [*reads]:
        thread.join()
    assert len(reads) == CONCURRENCY


def test_only_a_few_parts_are_handed_out():
    parts = iter(range(1000))
    with local_executor("job", 1, 10_000) as executor:
        assert next(executor.map(lambda job, part, lane: (job, part), parts)) == ("job", 0)
    assert next(parts) <= PARTS_PER_THREAD * executor.threads + 1


def test_a_gate_closes_after_the_writes_that_have_begun_and_admits_no_other():
    gate = Gate()
    with gate.writing():
        (closing := threading.Thread(target=gate.close)).start()
        closing.join(0.05)
        assert closing.is_alive()
    closing.join()
    with pytest.raises(CancelledError), gate.writing():
        pass
