from amends.cli.main import main

main(prog_name="amends")
