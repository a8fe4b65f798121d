# From the root of a clone: docker build -f deploy/Dockerfile -t pss-fast .

FROM python:3.11-slim-bookworm AS builder
RUN apt-get update && apt-get install -y --no-install-recommends g++
WORKDIR /source
COPY CMakeLists.txt LICENSE README.md pyproject.toml ./
COPY csrc csrc
COPY pss_fast pss_fast
RUN python -m venv /opt/pss-fast && /opt/pss-fast/bin/pip install --no-cache-dir '.[searchable,serve]'

FROM python:3.11-slim-bookworm
# Tesseract's languages for --searchable, besides English, such as "tesseract-ocr-deu".
ARG LANGUAGES=""
RUN apt-get update \
    && apt-get install -y --no-install-recommends tesseract-ocr $LANGUAGES \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 1000 --create-home pss-fast \
    && install -d -o pss-fast -g pss-fast /data /data/in /data/out
COPY --from=builder /opt/pss-fast /opt/pss-fast
ENV PATH=/opt/pss-fast/bin:$PATH
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["pss-fast"]
CMD ["watch", "in", "-o", "out"]
