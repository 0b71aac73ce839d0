# What the catalog is read from. `sync` refuses an archive or a data file whose hash is not the one here.
# `literals` are the offset and the length, in bytes, of each JavaScript literal in the file.
- id: genai-prices
  registry: pypi
  package: genai_prices
  version: 0.4.0
  date: "2026-12-25"
  archive: genai_prices-0.4.0-py3-none-any.whl
  archive_sha256: 5acb8af3e2af554222f24b4f5a9a9ec2ee80b4b1200ef4a9a16e4cdd3e6c6b41
  file: genai_prices/data.py
  file_sha256: 10b50956ca573b107bed2f01262a007936eb5cf0227f0a6efa04e5ae4bae9a82
  copyright: Pydantic Services Inc. 2025 to present
- id: litellm
  registry: pypi
  package: litellm
  version: 1.114.2
  date: "2026-12-25"
  archive: litellm-1.114.2-cp310-abi3-manylinux_2_28_x86_64.whl
  archive_sha256: 7404d1d12086024416c90458cfda910bbc4822f6d35de9cf4fd2667cd6ff2d0c
  file: litellm/model_prices_and_context_window_backup.json
  file_sha256: fa45feda7d4c18e77581dac06b95e0e0b1e0fa5cbe0b044f0bbb85114a043792
  copyright: 2023 Berri AI
- id: models.dev
  registry: npm
  package: opencode-linux-x64
  version: 1.19.6
  date: "2026-12-25"
  archive: opencode-linux-x64-1.19.6.tgz
  archive_sha256: 378f7ba827c63e61390e35b9b26336c56b202bfe71a531cd10b488da771321ff
  file: package/bin/opencode
  file_sha256: aab0a58cd7fc5a1f17495b76c08e79989d331653d8b63156aca2f6e9e36d1173
  copyright: 2025 models.dev
  literals:
    providers: [110984514, 6007669]
- id: omniroute
  registry: npm
  package: omniroute
  version: 3.7.9
  date: "2026-12-25"
  archive: omniroute-3.7.9.tgz
  archive_sha256: 3ea879fe77aa10831682f6e58925e8c7bf62071747c29a1493d4825e4c36c0f7
  file: package/app/.next/server/chunks/76253.js
  file_sha256: e4e6d67d3a2acfada323e79171682eea57021e0f43a52c5dea848cab1f35e090
  copyright: 2026 diegosouzapw
  literals:
    registry: [13089, 48304]
    free-oauth: [227871, 889]
    oauth: [228837, 1087]
    web-cookie: [229927, 1208]
    api-key: [231138, 26228]
    local: [257875, 3322]
    search: [261200, 2310]
    audio: [263513, 1074]
    proxy: [264784, 336]
