from spacy_shact.bulk.inference import Heap


class Process:
    def __init__(self):
        self.used, self.holes, self.n_trims = 600, 0, 0

    def trim(self, _):
        self.holes, self.n_trims = 0, self.n_trims + 1

    def heap(self):
        return Heap(self.trim, lambda: (self.used + self.holes) << 20)


def test_holes_are_given_back_seldom_and_never_pile_up():
    process = Process()
    heap = process.heap()
    for _ in range(100):
        heap.check()
        assert process.holes < 200
        process.holes += 20
    assert process.n_trims == 9


def test_memory_in_use_is_not_asked_for_again():
    process = Process()
    heap = process.heap()
    heap.check()
    process.used += 1000
    for _ in range(10):
        heap.check()
    assert process.n_trims == 1
