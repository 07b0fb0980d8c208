"""Alembic's entry point. The store runs it inside its own transaction, so two processes never migrate at once."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
