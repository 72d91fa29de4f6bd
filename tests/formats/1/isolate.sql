-- What `wellkept isolate` ran in format 1.
DO $$
DECLARE
  tenant text := 'wellkept_tenant_' || (SELECT oid FROM pg_database WHERE datname = current_database());
  keeper text := (SELECT tableowner FROM pg_tables
    WHERE schemaname = 'wellkept' AND tablename = 'properties');
BEGIN
  IF to_regrole(tenant) IS NULL THEN
    EXECUTE format('CREATE ROLE %I NOLOGIN', tenant);
  ELSIF pg_has_role(keeper, tenant, 'MEMBER') THEN
    RETURN;
  END IF;
  EXECUTE format('GRANT %I TO %I', tenant, keeper);
END $$;
ALTER TABLE wellkept.items ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS bound ON wellkept.items;
CREATE POLICY bound ON wellkept.items USING (
  CASE WHEN current_user IN ('anon', 'authenticated') THEN false
  ELSE current_setting('wellkept.owner', true) IN (owner, '*') OR current_setting('wellkept.app', true) = owner END);
DO $$ BEGIN IF to_regrole('authenticated') IS NOT NULL THEN
  DROP POLICY IF EXISTS token_reads ON wellkept.items;
  CREATE POLICY token_reads ON wellkept.items FOR SELECT TO authenticated USING (true);
  DROP POLICY IF EXISTS token_owns ON wellkept.items;
  CREATE POLICY token_owns ON wellkept.items AS RESTRICTIVE TO authenticated
    USING (owner = 'user:' || (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub'));
END IF; END $$;
ALTER TABLE wellkept.links ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS bound ON wellkept.links;
CREATE POLICY bound ON wellkept.links USING (
  CASE WHEN current_user IN ('anon', 'authenticated') THEN false
  ELSE current_setting('wellkept.owner', true) IN (owner, '*') OR current_setting('wellkept.app', true) = owner END);
DO $$ BEGIN IF to_regrole('authenticated') IS NOT NULL THEN
  DROP POLICY IF EXISTS token_reads ON wellkept.links;
  CREATE POLICY token_reads ON wellkept.links FOR SELECT TO authenticated USING (true);
  DROP POLICY IF EXISTS token_owns ON wellkept.links;
  CREATE POLICY token_owns ON wellkept.links AS RESTRICTIVE TO authenticated
    USING (owner = 'user:' || (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub'));
END IF; END $$;
ALTER TABLE wellkept.passages ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS bound ON wellkept.passages;
CREATE POLICY bound ON wellkept.passages USING (
  CASE WHEN current_user IN ('anon', 'authenticated') THEN false
  ELSE current_setting('wellkept.owner', true) IN (owner, '*') OR current_setting('wellkept.app', true) = owner END);
DO $$ BEGIN IF to_regrole('authenticated') IS NOT NULL THEN
  DROP POLICY IF EXISTS token_reads ON wellkept.passages;
  CREATE POLICY token_reads ON wellkept.passages FOR SELECT TO authenticated USING (true);
  DROP POLICY IF EXISTS token_owns ON wellkept.passages;
  CREATE POLICY token_owns ON wellkept.passages AS RESTRICTIVE TO authenticated
    USING (owner = 'user:' || (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub'));
END IF; END $$;
ALTER TABLE wellkept.properties ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS bound ON wellkept.properties;
CREATE POLICY bound ON wellkept.properties USING (
  CASE WHEN current_user IN ('anon', 'authenticated') THEN false
  ELSE current_setting('wellkept.owner', true) <> '' END);
ALTER TABLE wellkept.spaces ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS bound ON wellkept.spaces;
CREATE POLICY bound ON wellkept.spaces USING (
  CASE WHEN current_user IN ('anon', 'authenticated') THEN false
  ELSE current_setting('wellkept.owner', true) IN (owner, '*') OR current_setting('wellkept.app', true) = owner END);
DO $$ BEGIN IF to_regrole('authenticated') IS NOT NULL THEN
  DROP POLICY IF EXISTS token_reads ON wellkept.spaces;
  CREATE POLICY token_reads ON wellkept.spaces FOR SELECT TO authenticated USING (true);
  DROP POLICY IF EXISTS token_owns ON wellkept.spaces;
  CREATE POLICY token_owns ON wellkept.spaces AS RESTRICTIVE TO authenticated
    USING (owner = 'user:' || (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub'));
END IF; END $$;
ALTER TABLE wellkept.thread_pieces ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS bound ON wellkept.thread_pieces;
CREATE POLICY bound ON wellkept.thread_pieces USING (
  CASE WHEN current_user IN ('anon', 'authenticated') THEN false
  ELSE current_setting('wellkept.owner', true) IN (owner, '*') OR current_setting('wellkept.app', true) = owner END);
DO $$ BEGIN IF to_regrole('authenticated') IS NOT NULL THEN
  DROP POLICY IF EXISTS token_reads ON wellkept.thread_pieces;
  CREATE POLICY token_reads ON wellkept.thread_pieces FOR SELECT TO authenticated USING (true);
  DROP POLICY IF EXISTS token_owns ON wellkept.thread_pieces;
  CREATE POLICY token_owns ON wellkept.thread_pieces AS RESTRICTIVE TO authenticated
    USING (owner = 'user:' || (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub'));
END IF; END $$;
ALTER TABLE wellkept.thread_records ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS bound ON wellkept.thread_records;
CREATE POLICY bound ON wellkept.thread_records USING (
  CASE WHEN current_user IN ('anon', 'authenticated') THEN false
  ELSE current_setting('wellkept.owner', true) IN (owner, '*') OR current_setting('wellkept.app', true) = owner END);
DO $$ BEGIN IF to_regrole('authenticated') IS NOT NULL THEN
  DROP POLICY IF EXISTS token_reads ON wellkept.thread_records;
  CREATE POLICY token_reads ON wellkept.thread_records FOR SELECT TO authenticated USING (true);
  DROP POLICY IF EXISTS token_owns ON wellkept.thread_records;
  CREATE POLICY token_owns ON wellkept.thread_records AS RESTRICTIVE TO authenticated
    USING (owner = 'user:' || (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub'));
END IF; END $$;
ALTER TABLE wellkept.threads ENABLE ROW LEVEL SECURITY;
DROP POLICY IF EXISTS bound ON wellkept.threads;
CREATE POLICY bound ON wellkept.threads USING (
  CASE WHEN current_user IN ('anon', 'authenticated') THEN false
  ELSE current_setting('wellkept.owner', true) IN (owner, '*') OR current_setting('wellkept.app', true) = owner END);
DO $$ BEGIN IF to_regrole('authenticated') IS NOT NULL THEN
  DROP POLICY IF EXISTS token_reads ON wellkept.threads;
  CREATE POLICY token_reads ON wellkept.threads FOR SELECT TO authenticated USING (true);
  DROP POLICY IF EXISTS token_owns ON wellkept.threads;
  CREATE POLICY token_owns ON wellkept.threads AS RESTRICTIVE TO authenticated
    USING (owner = 'user:' || (nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub'));
END IF; END $$;
DO $$
DECLARE
  tenant text := 'wellkept_tenant_' || (SELECT oid FROM pg_database WHERE datname = current_database());
  reader text;
  shown regclass;
BEGIN
  EXECUTE format('GRANT INSERT, UPDATE, DELETE ON wellkept.items, wellkept.links, wellkept.passages, wellkept.spaces, wellkept.thread_pieces, wellkept.thread_records, wellkept.threads TO %I', tenant);
  FOR reader IN SELECT rolname FROM pg_roles WHERE rolname IN (tenant, 'authenticated') LOOP
    EXECUTE format('GRANT USAGE ON SCHEMA wellkept TO %I', reader);
    EXECUTE format('GRANT SELECT ON wellkept.items, wellkept.links, wellkept.passages, wellkept.properties, wellkept.spaces, wellkept.thread_pieces, wellkept.thread_records, wellkept.threads TO %I', reader);
    FOR shown IN SELECT oid FROM pg_class WHERE relnamespace = 'wellkept'::regnamespace
      AND reloptions && ARRAY['security_invoker=true', 'security_invoker=on']
    LOOP
      EXECUTE format('GRANT SELECT ON %s TO %I', shown, reader);
    END LOOP;
  END LOOP;
  INSERT INTO wellkept.properties VALUES ('isolation', to_json(tenant))
    ON CONFLICT (name) DO UPDATE SET value = excluded.value;
END $$;
