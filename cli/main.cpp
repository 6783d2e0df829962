#include <hindsight/cli/cli.h>

int main(int argc, char** argv) { return hindsight::run_cli(argc, argv); }
