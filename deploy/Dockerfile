# The conda package on a bare Debian. From the top of the checkout:
#   docker build -f deploy/Dockerfile -t hornbeam:0.1.0 .
FROM mambaorg/micromamba:2 AS build
USER root
RUN micromamba create --yes --prefix /opt/tools --override-channels -c conda-forge rattler-build
COPY . /source
RUN /opt/tools/bin/rattler-build build --recipe /source/packaging/conda --output-dir /channel
RUN micromamba create --yes --prefix /opt/hornbeam --override-channels -c /channel -c conda-forge hornbeam \
 && rm -r /opt/hornbeam/include \
 && find /opt/hornbeam -name '*.a' -delete

FROM debian:12-slim
# A new volume takes the owner of the folder that it is mounted on.
RUN groupadd --gid 10001 hornbeam \
 && useradd --uid 10001 --gid 10001 --home-dir /var/lib/hornbeam --no-create-home hornbeam \
 && install -d -o hornbeam -g hornbeam -m 700 /var/lib/hornbeam /etc/hornbeam
COPY --from=build /opt/hornbeam /opt/hornbeam
ENV PATH=/opt/hornbeam/bin:/usr/bin:/bin HOME=/var/lib/hornbeam XDG_CONFIG_HOME=/etc
USER 10001:10001
WORKDIR /var/lib/hornbeam
ENTRYPOINT ["hornbeam"]
CMD ["--help"]
