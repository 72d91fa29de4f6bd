# The service on Postgres. It has not been tried with Docker yet. See docs/how-to/service.md.
services:
  wellkept:
    build: .
    restart: unless-stopped
    environment:
      WELLKEPT_URL: postgresql://postgres@postgres/postgres
      PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password for Postgres}
    ports:
      - 127.0.0.1:5378:5378
    volumes:
      - wellkept:/data
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password for Postgres}
    # Docker's default of 64 MB is too little for building a large space's indexes.
    shm_size: 1gb
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # By TCP, since the server that first fills the volume listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 30

volumes:
  wellkept:
  postgres:
