# POSTGRES_PASSWORD=... docker compose --file deploy/compose.yml up
name: amends

services:
  amends:
    build: {context: .., dockerfile: deploy/Containerfile}
    environment:
      AMENDS_DATABASE_URL: postgresql://amends@database/amends
      PGPASSWORD: ${POSTGRES_PASSWORD:?Choose a password for the database}
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      database: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
    init: true
    restart: unless-stopped
    stop_grace_period: 75s

  database:
    image: docker.io/library/postgres:15
    environment:
      POSTGRES_USER: amends
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password for the database}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP: while it first sets itself up, it answers on its socket only.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=amends]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
