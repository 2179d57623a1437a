"""Writes prometheusrule.yaml from the one source of the rules, deploy/prometheus/rules.yml."""

from pathlib import Path

import yaml

TARGET = Path(__file__).with_name("prometheusrule.yaml")
SOURCE = TARGET.parents[1] / "prometheus" / "rules.yml"


def prometheus_rule() -> dict[str, object]:
    return {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": "PrometheusRule",
        "metadata": {"name": "driftd"},
        "spec": yaml.safe_load(SOURCE.read_text()),
    }


if __name__ == "__main__":
    document = yaml.safe_dump(prometheus_rule(), sort_keys=False, width=2**20)
    TARGET.write_text(f"# Written by wrap_rules.py. Edit deploy/prometheus/rules.yml instead.\n{document}")
