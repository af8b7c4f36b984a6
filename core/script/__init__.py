"""BehaviorTree.CPP's script language: expressions over blackboard keys, and nothing else."""
