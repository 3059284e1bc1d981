#!/bin/sh
# Double-click to open ntma. The first start installs Python and the libraries, without admin rights.
set -eu
cd "$(dirname "$0")"
environment=.venv-launcher
export PYTHONPATH="$PWD" PATH="$PWD/.uv:$PATH"

if ! cmp -s requirements.txt "$environment/installed.txt"; then
  echo "Installing ntma. This takes a few minutes, once."
  if ! command -v uv >/dev/null; then
    curl --fail --silent --show-error --location https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL="$PWD/.uv" sh
  fi
  uv venv --clear --no-project --python 3.11 "$environment"
  uv pip install --python "$environment" --torch-backend auto --compile-bytecode --requirements requirements.txt
  if ! "$environment/bin/python" -c "import torch"; then
    echo "PyTorch is installed but does not load. The lines above say why, and docs/install.md lists the systems it runs on."
    exit 1
  fi
  cp requirements.txt "$environment/installed.txt"
fi
exec "$environment/bin/python" -m ntma "$@"
