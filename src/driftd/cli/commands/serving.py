"""The daemon, and the demonstration of it."""

import typer

from driftd.cli.common import ConfigOption, JsonOption, print_json

app = typer.Typer()


@app.command(rich_help_panel="Monitor")
def serve(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Run the daemon: schedules, confirmation, metrics, pages and the API. Logs are JSON lines on stderr."""
    from driftd.daemon.signals import Signals

    signals = Signals()

    from driftd.cli.session import open_runtime
    from driftd.daemon.service import Daemon
    from driftd.logs import configure_logs

    with open_runtime(config) as runtime:
        configure_logs(runtime.config.log_level)
        daemon = Daemon(runtime)
        with daemon.running():
            if as_json:
                print_json({"status": "serving", "host": daemon.address[0], "port": daemon.address[1]})
            signals.wait_for_stop(on_hangup=daemon.reload)
