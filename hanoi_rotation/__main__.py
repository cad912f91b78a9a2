from hanoi_rotation.cli import main

main()
