# The service, with the default model included. This image has not been built or tried yet.
FROM python:3.13-slim

RUN --mount=target=/source \
    pip install --no-cache-dir "/source[postgres,server,sandbox,documents]"

RUN useradd --create-home wellkept && install -d -o wellkept /data
USER wellkept

# The first write downloads the model. If that fails, its warning fails the build.
RUN python -W error -c "import wellkept; wellkept.connect(':memory:').memory('a').remember('Hi')"

# Without WELLKEPT_URL, the store is a SQLite file in this volume.
ENV XDG_DATA_HOME=/data
VOLUME /data

EXPOSE 5378
HEALTHCHECK CMD ["python", "-c", "import httpx2; httpx2.get('http://127.0.0.1:5378/healthz').raise_for_status()"]
CMD ["wellkept", "serve", "--host", "0.0.0.0"]
