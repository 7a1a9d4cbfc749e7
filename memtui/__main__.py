from memtui.cli.main import run

run()
