"""Real clusters of separate processes, on loopback."""

from contextlib import contextmanager

from distributed import Client, LocalCluster


@contextmanager
def start_cluster(n_workers, **options):
    anywhere = "127.0.0.1:0"
    with (
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=anywhere,
            worker_dashboard_address=anywhere,
            scheduler_kwargs={"dashboard": False},
            **options,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def count_running(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executing_count).values())
