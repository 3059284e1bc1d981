FROM python:3.11-slim AS build
# "cpu", or one of PyTorch's CUDA builds, such as "cu130".
ARG TORCH=cpu
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/ntma/bin:$PATH
WORKDIR /source
COPY requirements.txt .
RUN python -m venv /opt/ntma \
    && pip install --index-url "https://download.pytorch.org/whl/$TORCH" "$(grep '^torch==' requirements.txt)" \
    && pip install --requirement requirements.txt \
    && rm -rf /opt/ntma/lib/python*/site-packages/torch/include /opt/ntma/lib/python*/site-packages/torch/test
COPY . .
RUN pip install --no-deps .

FROM python:3.11-slim
# The Noto fonts print Chinese, Japanese, Arabic and other scripts in PDF reports.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-core fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 ntma \
    && install --directory --owner ntma --mode 700 /data
COPY --from=build /opt/ntma /opt/ntma
# Numba keys its cache by processor, so compile for a generic one: the image runs elsewhere than it is built.
ENV PATH=/opt/ntma/bin:$PATH \
    NTMA_WORKSPACE=/data \
    HF_HOME=/data/.huggingface \
    NUMBA_CACHE_DIR=/home/ntma/numba \
    NUMBA_CPU_NAME=generic
USER ntma
WORKDIR /home/ntma
RUN python -m ntma.analysis.projection
VOLUME /data
EXPOSE 8501
HEALTHCHECK --start-period=30s \
    CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8501/_stcore/health', timeout=5)"]
ENTRYPOINT ["ntma"]
CMD ["app", "--host", "0.0.0.0", "--port", "8501", "--no-browser"]
