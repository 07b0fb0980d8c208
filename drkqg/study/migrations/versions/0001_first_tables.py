"""Replies, ratings, raters, tasks and shares."""

from alembic import op
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Integer, String
from sqlalchemy.types import TypeEngine

revision = "0001"
down_revision = None


def create_table(table: str, *optional: Column, **required: type[TypeEngine]) -> None:
    op.create_table(
        table,
        Column("id", String, primary_key=True),
        Column("stamp", BigInteger, nullable=False),
        *(Column(name, kind, nullable=False) for name, kind in required.items()),
        *optional,
    )


def upgrade() -> None:
    create_table(
        "replies",
        study=String,
        conversation=String,
        topic=String,
        position=Integer,
        system=String,
        model_version=String,
        source=String,
        turns=JSON,
    )
    create_table(
        "ratings",
        Column("right_query", String),
        Column("right_response", String),
        Column("side", String),
        Column("opponent", String),
        Column("won", Double),
        reply=String,
        rater=String,
        knowledgeable=Double,
        factually_correct=Double,
        consistent=Double,
        engaging=Double,
        comment=String,
    )
    create_table("raters", study=String, name=String, consented=BigInteger, completion_code=String)
    create_table(
        "tasks",
        Column("check_passed", Boolean),
        study=String,
        rater=String,
        number=Integer,
        conversation=String,
        topic=String,
        systems=JSON,
        turns=Integer,
        second_pass=Boolean,
        finished=Boolean,
    )
    create_table("shares", turns=JSON)
    op.create_index("ix_replies_conversation", "replies", ["conversation"])
    op.create_index("ix_ratings_reply", "ratings", ["reply"])
    op.create_index("ix_tasks_study", "tasks", ["study"])
