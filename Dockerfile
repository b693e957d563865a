FROM python:3.12-slim

# Debian keeps only the newest build of a package, so a pinned version would soon stop installing.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tesseract-ocr tesseract-ocr-eng \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home rag \
    && install --directory --owner rag --group rag --mode 0700 /data

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[pipeline,serve,dashboard]"

USER 1000
WORKDIR /data
# The store, Dagster's history and the downloaded models all go on the one volume.
ENV RAG_STORE=/data/store DAGSTER_HOME=/data/dagster XDG_CACHE_HOME=/data/cache
VOLUME /data
ENTRYPOINT ["rag"]
CMD ["--help"]
