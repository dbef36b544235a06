/** Ends the command with a message and exit status 1. */
export class Failure extends Error {
  status = 1;
}

/** The command line is wrong: exit status 2. */
export class UsageError extends Failure {
  status = 2;
}

/** Ends the command with exit status 1, after its diagnostics have been printed. */
export class Reported extends Failure {}
