from alembic import context

# The caller's transaction makes an upgrade all or nothing, on SQLite too.
context.configure(connection=context.config.attributes["connection"], render_as_batch=True, transactional_ddl=True)
context.run_migrations()
