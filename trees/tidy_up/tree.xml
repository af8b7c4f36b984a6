<root BTCPP_format="4">
  <include path="manipulation.xml"/>
  <BehaviorTree ID="TidyUp">
    <Sequence name="TidyUp">
      <LookAtGoal view="{goal}"/>
      <!-- A run that was cut short may have left the fingers on the drawer's handle. -->
      <EmptyGripper/>
      <UntilTrialsEnd>
        <Sequence name="Step">
          <MoveToLookPose/>
          <Look view="{view}"/>
          <Eliminate view="{view}" goal="{goal}" appraisal="{appraisal}"/>
          <Judge appraisal="{appraisal}" view="{view}" goal="{goal}" most_motions="{most_motions}"/>
          <LearnFromMotion decision="{decision}" appraisal="{appraisal}"/>
          <Fallback name="UnlessDone">
            <TrialsHaveEnded/>
            <Sequence name="Move">
              <SelectMotion appraisal="{appraisal}" decision="{decision}" motion="{motion}"/>
              <Fallback name="Execute">
                <PerformAtOnce decision="{decision}"/>
                <Sequence name="WithTheArm">
                  <DescribeMotion motion="{motion}" view="{view}" goal="{goal}" handling="{handling}" target="{target}" to="{to}" to_view="{to_view}"/>
                  <Switch name="UnitMotion" case="{handling}">
                    <SubTree ID="Push" way="{target}" view="{view}"/>
                    <SubTree ID="Pull" way="{target}" view="{view}"/>
                    <SubTree ID="Carry" item="{target}" to="{to}" view="{view}" to_view="{to_view}"/>
                  </Switch>
                </Sequence>
                <NoteFailedMotion motion="{motion}" most_failures="{most_failures}"/>
              </Fallback>
            </Sequence>
          </Fallback>
        </Sequence>
      </UntilTrialsEnd>
      <MoveToLookPose name="StandClear"/>
    </Sequence>
  </BehaviorTree>
</root>
