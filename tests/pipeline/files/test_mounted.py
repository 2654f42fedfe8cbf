from concurrent.futures import ThreadPoolExecutor

from salientshape.files.mounted import Mounted
from salientshape.files.storage import Location


def test_a_seek_in_one_thread_does_not_move_the_read_of_another(tmp_path):
    root = Location(str(tmp_path))
    (root / "file").write(bytes(range(100)))
    file = Mounted(root).open(Mounted.url(root / "file"))
    with ThreadPoolExecutor(1) as other:
        file.seek(10)
        other.submit(lambda: file.seek(50)).result()
        assert file.read(2) == bytes([10, 11])
        assert other.submit(lambda: file.read(2)).result() == bytes([50, 51])
