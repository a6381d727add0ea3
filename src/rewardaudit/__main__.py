from rewardaudit.cli import main

main()
