- id: laneproof
  name: laneproof
  description: Say what the staged C++ does to integer arithmetic, and what it newly breaks.
  entry: laneproof check --staged
  language: python
  always_run: true  # a filter by type would pass over submodules, links and .inc files
  pass_filenames: false
  require_serial: true
  verbose: true  # advisory findings do not fail the hook, and would otherwise be hidden
