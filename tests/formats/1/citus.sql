-- What followed the schema in format 1's `wellkept schema --citus`.
CREATE EXTENSION IF NOT EXISTS citus;
DO $$
DECLARE tenant text := (SELECT value::json #>> '{}' FROM wellkept.properties WHERE name = 'isolation');
BEGIN
  EXECUTE format('ALTER DATABASE %I SET citus.propagate_set_commands = local', current_database());
  IF tenant IS NOT NULL THEN
    EXECUTE format('ALTER ROLE %I LOGIN', tenant);
  END IF;
END $$;
SELECT create_distributed_table('wellkept.spaces', 'owner', colocate_with => 'none');
SELECT create_distributed_table('wellkept.items', 'owner', colocate_with => 'wellkept.spaces');
SELECT create_distributed_table('wellkept.links', 'owner', colocate_with => 'wellkept.spaces');
SELECT create_distributed_table('wellkept.passages', 'owner', colocate_with => 'wellkept.spaces');
SELECT create_reference_table('wellkept.properties');
SELECT create_distributed_table('wellkept.thread_pieces', 'owner', colocate_with => 'wellkept.spaces');
SELECT create_distributed_table('wellkept.thread_records', 'owner', colocate_with => 'wellkept.spaces');
SELECT create_distributed_table('wellkept.threads', 'owner', colocate_with => 'wellkept.spaces');
