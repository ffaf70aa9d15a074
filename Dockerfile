# One image for the site, the workers and the scheduler. See docs/hosts.md.
FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/pawl
COPY . /source
RUN /opt/pawl/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim-bookworm
# No bubblewrap: it needs namespaces, which a container may not make. The sandbox here is Landlock.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git libseccomp2 openssh-client \
    && rm -rf /var/lib/apt/lists/*
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN groupadd --gid 10001 pawl \
    && useradd --uid 10001 --gid pawl --create-home pawl \
    && install -d -o pawl -g pawl -m 0750 /pawl/home /pawl/storage /pawl/secrets
COPY --from=build /opt/pawl /opt/pawl
ENV PATH=/opt/pawl/bin:$PATH PAWL_HOME=/pawl/home
USER 10001:10001
WORKDIR /home/pawl
EXPOSE 8000
CMD ["pawl", "serve", "--host", "0.0.0.0", "--port", "8000"]
