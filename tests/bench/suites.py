"""The comparisons that ./dev bench can run."""

import hashlib
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from bench import clients, commands, traffic
from bench.matrix_limit import product_seconds
from bench.peer import run_peer
from bench.product import ROOT, Cluster, Hornbeam
from bench.race import Contender, Race
from bench.tables import Catalog, Table
from bench.work import Timing, Work

FOREST_TABLES = ["adult", "airline", "covertype", "fashion", "flights", "diamonds", "continuous"]
SHAPES = ["wide", "many_classes", "many_levels", "half_missing", "mixed", "small"]
NETWORKS = {
    "covertype": Work("mlp", hidden=(128, 128), epochs=20),
    "fashion": Work("mlp", hidden=(256, 128), epochs=10),
    "continuous": Work("mlp", hidden=(512, 512), batch=4096, epochs=2),
}
# What a peer's process may spend on imports and scoring, beyond the time that is measured.
PEER_ALLOWANCE_SECONDS = 5


@dataclass
class Suites:
    hornbeam: Hornbeam
    catalog: Catalog
    repeats: int
    only_tables: list[str] | None
    only_peers: list[str] | None

    def _tables(self, names: list[str]) -> Iterator[Table]:
        for name in names:
            if name in self.catalog and name in (self.only_tables or names):
                yield self.catalog[name]

    def _peers(self, names: list[str]) -> list[str]:
        return [name for name in names if name in (self.only_peers or names)]

    def _against(self, peers: list[str], table: Table, work: Work, repeats: int = 0) -> Race:
        race = Race(f"{work} on {table.name}")

        def peer_run(peer: str) -> Timing | None:
            limit = 1.5 * race.rival_seconds() + PEER_ALLOWANCE_SECONDS
            return run_peer(peer, table, work, timeout=None if limit == float("inf") else limit)

        contenders: dict[str, Contender] = {"hornbeam": partial(self.hornbeam.train, table, work)}
        contenders |= {peer: partial(peer_run, peer) for peer in self._peers(peers)}
        return race.run(contenders, repeats or self.repeats)

    def _forests(self, names: list[str]) -> Iterator[object]:
        ratios = []
        for table in self._tables(names):
            race = self._against(["onedal", "sklearn", "ydf"], table, Work("forest"))
            ratios.append(race.ratio())
            yield race
        if ratios:
            yield f"geometric mean: {statistics.geometric_mean(ratios):.2f}x"

    def forest(self) -> Iterator[object]:
        """100 full-depth trees."""
        return self._forests(FOREST_TABLES)

    def shapes(self) -> Iterator[object]:
        """Forests on unusual tables."""
        return self._forests(SHAPES)

    def large(self) -> Iterator[object]:
        """10 trees on 5 million rows, once."""
        for table in self._tables(["continuous_5m"]):
            yield self._against(["onedal", "sklearn", "ydf"], table, Work("forest", trees=10), 1)

    def tree(self) -> Iterator[object]:
        """One unpruned tree."""
        for table in self._tables(["fashion", "continuous"]):
            yield self._against(["sklearn", "ydf"], table, Work("tree"))
            # YDF has no Gini.
            yield self._against(["ydf"], table, Work("tree", entropy=True))

    def mlp(self) -> Iterator[object]:
        """MLPs beside PyTorch."""
        for table in self._tables(list(NETWORKS)):
            race = self._against(["pytorch"], table, NETWORKS[table.name])
            yield race
            limit = product_seconds(table, NETWORKS[table.name])
            share = limit / race.seconds("hornbeam")
            yield f"  dnnl_sgemm needs {limit:.3f} s for its products: {share:.0%} of that rate"

    def ddp(self) -> Iterator[object]:
        """MLPs on two one-thread workers beside PyTorch DDP."""
        for table in self._tables(list(NETWORKS)):
            work = NETWORKS[table.name]
            contenders: dict[str, Contender] = {
                "hornbeam": partial(
                    self.hornbeam.train, table, work, "--workers", 2, "--threads", 1
                ),
                "ddp": partial(run_peer, "ddp", table, work),
            }
            yield Race(f"{work} on {table.name}, two workers").run(contenders, self.repeats)

    def scaling(self) -> Iterator[object]:
        """A job's time on two one-thread workers beside one, with the table already uploaded."""
        for name, work, plan in [
            ("fashion", Work("forest"), "auto"),
            ("continuous", Work("forest"), "auto"),
            ("fashion", Work("tree"), "spread"),
            ("continuous", NETWORKS["continuous"], "spread"),
        ]:
            for table in self._tables([name]):
                yield self._scaling(table, work, plan)

    def _scaling(self, table: Table, work: Work, plan: str) -> Race:
        digests = set()

        def train(cluster: Cluster) -> Timing:
            timing = self.hornbeam.train(
                table, work, "--coordinator", cluster.address, "--plan", plan
            )
            digests.add(hashlib.sha256(self.hornbeam.model.read_bytes()).digest())
            return Timing(self.hornbeam.job_seconds(cluster), score=timing.score)

        with self.hornbeam.cluster(2) as two, self.hornbeam.cluster(1) as one:
            for cluster in (two, one):
                self.hornbeam.train(
                    table, Work("forest", trees=1), "--coordinator", cluster.address
                )
            contenders: dict[str, Contender] = {
                "2 workers": partial(train, two),
                "1 worker": partial(train, one),
            }
            race = Race(f"{work} on {table.name}, plan {plan}").run(contenders, self.repeats)
        if len(digests) != 1:
            raise RuntimeError(f"{race.title}: the models differ")
        return race

    def traffic(self) -> Iterator[object]:
        """The coordinator's bytes and CPU for each spread level and step, with 2 to 16 workers."""
        names = ["fashion", "covertype"] if "fashion" in self.catalog else ["half_missing"] * 2
        return traffic.measure(self.hornbeam, *(self.catalog[name] for name in names))

    def predict(self) -> Iterator[object]:
        """A forest's predictions for a million rows, from file to file."""
        for table in self._tables(["adult", "covertype", "flights"]):
            work, rows = Work("forest"), self.catalog.repeated(table, 1_000_000)
            self.hornbeam.train(table, work)
            output = self.hornbeam.scratch / "predictions.parquet"
            contenders: dict[str, Contender] = {
                "hornbeam": partial(
                    self.hornbeam.time, "predict", self.hornbeam.model, rows, "-o", output
                )
            }
            for peer in self._peers(["onedal", "sklearn"]):
                contenders[peer] = partial(run_peer, peer, table, work, rows)
            yield Race(f"prediction on {table.name}").run(contenders, self.repeats)

    def commands(self) -> Iterator[object]:
        """Reading, uploading, pruning, loading, explaining, exporting and comparing."""
        for table in self._tables(commands.TABLES):
            yield from commands.time_commands(self.hornbeam, self.catalog, table, self.repeats)

    def start(self) -> Iterator[object]:
        """The whole process on a tiny table."""
        train = [
            "train",
            ROOT / "examples/penguins.csv",
            "--target",
            "species",
            "-o",
            self.hornbeam.model,
        ]
        for flags in ([], ["--workers", "2"]):
            contender = partial(self.hornbeam.time, *train, *flags)
            yield Race(" ".join(["penguins", *flags])).run({"hornbeam": contender}, 5)

    def python(self) -> Iterator[object]:
        """The Python estimators' fit and predict beside the command line."""
        for name, work in clients.PYTHON_WORK:
            for table in self._tables([name]):
                yield from clients.python_races(self.hornbeam, table, work, self.repeats)

    def grpc(self) -> Iterator[object]:
        """One-row Predict over gRPC beside an empty call."""
        for name, work in clients.GRPC_WORK:
            for table in self._tables([name]):
                yield clients.predict_latency(self.hornbeam, table, work)
