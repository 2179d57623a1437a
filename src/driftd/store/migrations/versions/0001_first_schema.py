"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "agreements",
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("kappa", sa.Double(), nullable=True),
        sa.Column("count", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("monitor", name=op.f("pk_agreements")),
    )
    op.create_table(
        "case_health",
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("last_passed_pin_id", ID, nullable=True),
        sa.Column("error_streak", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("monitor", "case_id", name=op.f("pk_case_health")),
    )
    op.create_index(op.f("ix_case_health_error_streak"), "case_health", ["error_streak"], unique=False)
    op.create_table(
        "case_sets",
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("case_set", sa.Text(), nullable=False),
        sa.Column("schedule", sa.Text(), nullable=True),
        sa.Column("next_due_at", sa.Double(), nullable=True),
        sa.Column("verdict_deadline", sa.Double(), nullable=True),
        sa.Column("last_verdict_at", sa.Double(), nullable=True),
        sa.Column("last_verdict_run_id", sa.Text(), nullable=True),
        sa.Column("rates", sa.Text(), nullable=True),
        sa.Column("drift_score", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("monitor", "case_set", name=op.f("pk_case_sets")),
    )
    op.create_table(
        "counters",
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("monitor", "name", "label", name=op.f("pk_counters")),
    )
    op.create_table(
        "events",
        sa.Column("id", ID, nullable=False),
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=True),
        sa.Column("run_id", sa.Text(), nullable=True),
        sa.Column("incident_id", ID, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_events")),
    )
    op.create_index(op.f("ix_events_incident_id"), "events", ["incident_id"], unique=False)
    op.create_index(op.f("ix_events_monitor_at"), "events", ["monitor", "at"], unique=False)
    op.create_table(
        "memories",
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("memory", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("monitor", name=op.f("pk_memories")),
    )
    op.create_table(
        "outbox",
        sa.Column("id", ID, nullable=False),
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("receiver", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("next_attempt_at", sa.Double(), nullable=True),
        sa.Column("delivered_at", sa.Double(), nullable=True),
        sa.Column("last_error", sa.Text(), nullable=True),
        sa.Column("payload", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_outbox")),
    )
    op.create_index(
        op.f("ix_outbox_receiver_monitor_next_attempt_at"),
        "outbox",
        ["receiver", "monitor", "next_attempt_at"],
        unique=False,
        sqlite_where=sa.text("next_attempt_at IS NOT NULL"),
        postgresql_where=sa.text("next_attempt_at IS NOT NULL"),
    )
    op.create_table(
        "pages",
        sa.Column("message_id", sa.Text(), nullable=False),
        sa.Column("receiver", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("incident_id", ID, nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("began_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("message_id", name=op.f("pk_pages")),
    )
    op.create_table(
        "permits",
        sa.Column("provider", sa.Text(), nullable=False),
        sa.Column("line", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("provider", name=op.f("pk_permits")),
    )
    op.create_table(
        "pins",
        sa.Column("id", ID, nullable=False),
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=True),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("provider", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("adopted_at", sa.Double(), nullable=True),
        sa.Column("version", sa.Text(), nullable=True),
        sa.Column("git_commit", sa.Text(), nullable=True),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("gate_run_id", sa.Text(), nullable=True),
        sa.Column("gate_status", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_pins")),
    )
    op.create_index(op.f("ix_pins_monitor_number"), "pins", ["monitor", "number"], unique=True)
    op.create_table(
        "replicas",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_replicas")),
    )
    op.create_table(
        "reviews",
        sa.Column("id", ID, nullable=False),
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("answered_at", sa.Double(), nullable=False),
        sa.Column("place", sa.Double(), nullable=False),
        sa.Column("judge", sa.Text(), nullable=False),
        sa.Column("judge_passed", sa.Boolean(), nullable=False),
        sa.Column("passed", sa.Boolean(), nullable=True),
        sa.Column("reviewer", sa.Text(), nullable=True),
        sa.Column("reviewed_at", sa.Double(), nullable=True),
        sa.Column("judge_reason", sa.Text(), nullable=False),
        sa.Column("rubric", sa.Text(), nullable=False),
        sa.Column("conversation", sa.Text(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("tool_calls", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reviews")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_reviews_answered_at"), "reviews", ["answered_at"], unique=False)
    op.create_index(op.f("ix_reviews_monitor_reviewed_at"), "reviews", ["monitor", "reviewed_at"], unique=False)
    op.create_table(
        "runs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("case_set", sa.Text(), nullable=False),
        sa.Column("trigger", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("slot", sa.Double(), nullable=True),
        sa.Column("pin_id", ID, nullable=True),
        sa.Column("baseline_id", ID, nullable=True),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("passed", sa.Integer(), nullable=False),
        sa.Column("failed", sa.Integer(), nullable=False),
        sa.Column("errors", sa.Integer(), nullable=False),
        sa.Column("pass_ratio", sa.Double(), nullable=True),
        sa.Column("mean_score", sa.Double(), nullable=True),
        sa.Column("drift_score", sa.Double(), nullable=True),
        sa.Column("cost", sa.Double(), nullable=True),
        sa.Column("evidence", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
    )
    op.create_index(op.f("ix_runs_monitor_case_set_slot"), "runs", ["monitor", "case_set", "slot"], unique=True)
    op.create_index(op.f("ix_runs_monitor_started_at"), "runs", ["monitor", "started_at"], unique=False)
    op.create_index(op.f("ix_runs_started_at"), "runs", ["started_at"], unique=False)
    op.create_index(op.f("ix_runs_status_monitor"), "runs", ["status", "monitor"], unique=False)
    op.create_table(
        "sightings",
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("first_seen_at", sa.Double(), nullable=False),
        sa.Column("last_seen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("monitor", "model", "fingerprint", name=op.f("pk_sightings")),
    )
    op.create_table(
        "spending",
        sa.Column("day", sa.Integer(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("calls", sa.BigInteger(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("cost", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("day", "account", name=op.f("pk_spending")),
    )
    op.create_table(
        "baselines",
        sa.Column("id", ID, nullable=False),
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("pin_id", ID, nullable=False),
        sa.Column("plan", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("completed_at", sa.Double(), nullable=True),
        sa.Column("profile_version", sa.Integer(), nullable=True),
        sa.Column("rates", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["pin_id"], ["pins.id"], name=op.f("fk_baselines_pin_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_baselines")),
    )
    op.create_index(op.f("ix_baselines_monitor"), "baselines", ["monitor"], unique=False)
    op.create_table(
        "pin_contents",
        sa.Column("pin_id", ID, autoincrement=False, nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["pin_id"], ["pins.id"], name=op.f("fk_pin_contents_pin_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("pin_id", name=op.f("pk_pin_contents")),
    )
    op.create_table(
        "pin_files",
        sa.Column("pin_id", ID, nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["pin_id"], ["pins.id"], name=op.f("fk_pin_files_pin_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("pin_id", "path", name=op.f("pk_pin_files")),
    )
    op.create_table(
        "replica_versions",
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("replica", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["replica"], ["replicas.id"], name=op.f("fk_replica_versions_replica"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("monitor", "replica", name=op.f("pk_replica_versions")),
    )
    op.create_index(op.f("ix_replica_versions_replica"), "replica_versions", ["replica"], unique=False)
    op.create_table(
        "review_draws",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("week", sa.Integer(), nullable=False),
        sa.Column("quota", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_review_draws_run_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_review_draws")),
    )
    op.create_index(op.f("ix_review_draws_monitor_week"), "review_draws", ["monitor", "week"], unique=False)
    op.create_table(
        "rollbacks",
        sa.Column("id", ID, nullable=False),
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("from_pin_id", ID, nullable=False),
        sa.Column("to_pin_id", ID, nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["from_pin_id"], ["pins.id"], name=op.f("fk_rollbacks_from_pin_id")),
        sa.ForeignKeyConstraint(["to_pin_id"], ["pins.id"], name=op.f("fk_rollbacks_to_pin_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rollbacks")),
    )
    op.create_index(op.f("ix_rollbacks_monitor"), "rollbacks", ["monitor"], unique=False)
    op.create_table(
        "run_results",
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("result", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_run_results_run_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run_id", name=op.f("pk_run_results")),
    )
    op.create_table(
        "run_samples",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("sample", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_run_samples_run_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_run_samples")),
    )
    op.create_index(op.f("ix_run_samples_run_id"), "run_samples", ["run_id"], unique=False)
    op.create_table(
        "baseline_cases",
        sa.Column("baseline_id", ID, nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("tally", sa.Text(), nullable=False),
        sa.Column("profile", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["baseline_id"], ["baselines.id"], name=op.f("fk_baseline_cases_baseline_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("baseline_id", "case_id", name=op.f("pk_baseline_cases")),
    )
    op.create_table(
        "baseline_samples",
        sa.Column("id", ID, nullable=False),
        sa.Column("baseline_id", ID, nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("graded", sa.Boolean(), nullable=False),
        sa.Column("sample", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["baseline_id"], ["baselines.id"], name=op.f("fk_baseline_samples_baseline_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_baseline_samples")),
    )
    op.create_index(
        op.f("ix_baseline_samples_baseline_id_case_id"), "baseline_samples", ["baseline_id", "case_id"], unique=False
    )
    op.create_table(
        "incidents",
        sa.Column("id", ID, nullable=False),
        sa.Column("monitor", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("baseline_id", ID, nullable=False),
        sa.Column("opened_at", sa.Double(), nullable=False),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.Column("run_id", sa.Text(), nullable=False),
        sa.Column("acknowledged_at", sa.Double(), nullable=True),
        sa.Column("acknowledged_by", sa.Text(), nullable=True),
        sa.Column("closed_at", sa.Double(), nullable=True),
        sa.Column("resolution", sa.Text(), nullable=True),
        sa.Column("causes", sa.Text(), nullable=False),
        sa.Column("findings", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["baseline_id"], ["baselines.id"], name=op.f("fk_incidents_baseline_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_incidents")),
    )
    op.create_index(op.f("ix_incidents_monitor"), "incidents", ["monitor"], unique=False)
    op.create_index(
        "uq_incidents_open",
        "incidents",
        ["monitor", "subject"],
        unique=True,
        sqlite_where=sa.text("closed_at IS NULL"),
        postgresql_where=sa.text("closed_at IS NULL"),
    )
    op.create_table(
        "monitors",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("first_seen_at", sa.Double(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("pin_id", ID, nullable=True),
        sa.Column("baseline_id", ID, nullable=True),
        sa.Column("source_digest", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("suspicious", sa.Boolean(), nullable=False),
        sa.Column("recheck_at", sa.Double(), nullable=True),
        sa.Column("recheck_set", sa.Text(), nullable=True),
        sa.Column("retry_at", sa.Double(), nullable=True),
        sa.Column("candidate", sa.Text(), nullable=True),
        sa.Column("last_calls", sa.Text(), nullable=True),
        sa.Column("served_models", sa.Text(), nullable=True),
        sa.Column("connections", sa.Text(), nullable=True),
        sa.Column("retirements", sa.Text(), nullable=True),
        sa.Column("retirements_checked_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["baseline_id"], ["baselines.id"], name=op.f("fk_monitors_baseline_id")),
        sa.ForeignKeyConstraint(["pin_id"], ["pins.id"], name=op.f("fk_monitors_pin_id")),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_monitors")),
    )
