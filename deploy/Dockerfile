# From the repository's root: docker build -f deploy/Dockerfile -t rflow .
FROM python:3.11-slim AS build
COPY . /src
RUN python -m venv /opt/rflow \
    && /opt/rflow/bin/pip install --no-cache-dir --constraint /src/requirements.lock '/src[aws,otel]'

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home rflow
COPY --from=build /opt/rflow /opt/rflow
ENV PATH=/opt/rflow/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /project
ENTRYPOINT ["rflow"]
