# The default target is the KRM function. `--target crossplane` is the composition function.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS python
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3 ca-certificates \
    && rm -rf /var/lib/apt/lists/*

FROM python AS build
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv
COPY pyproject.toml README.md /source/
COPY krmfn /source/krmfn
RUN python3 -m venv /opt/krmfn && /opt/krmfn/bin/pip install --no-cache-dir '/source[schemas]'
# The same pinned helm that krmfn would install for itself.
RUN /opt/krmfn/bin/python -c "import shutil; from krmfn.helm.install import installed_helm; from krmfn.krm.context import Settings; \
shutil.copy(installed_helm(Settings(cache_dir='/tmp/cache')), '/opt/krmfn/bin/helm')" \
    && chmod 755 /opt/krmfn/bin/helm

FROM build AS build-crossplane
RUN /opt/krmfn/bin/pip install --no-cache-dir '/source[crossplane]'

FROM python AS crossplane
COPY --from=build-crossplane /opt/krmfn /opt/krmfn
ENV PATH=/opt/krmfn/bin:$PATH KRMFN_CACHE_DIR=/tmp/krmfn
USER 2000
EXPOSE 9443
ENTRYPOINT ["krmfn", "crossplane", "serve"]

FROM python AS function
COPY --from=build /opt/krmfn /opt/krmfn
ENV PATH=/opt/krmfn/bin:$PATH
# kpt runs it as this user whatever the image says. It has no home, and krmfn needs none.
USER nobody
ENTRYPOINT ["krmfn"]
