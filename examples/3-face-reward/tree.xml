<root BTCPP_format="4">
  <include path="throw.xml"/>
  <BehaviorTree ID="FaceFlip">
    <Sequence name="Flip">
      <Propose parameters="{throw}"/>
      <SubTree ID="Throw" item="bottle" throw="{throw}"/>
      <Sleep name="LetItLand" msec="1000"/>
      <ReadFace value="{face}"/>
      <Reward value="{face}"/>
      <Update/>
    </Sequence>
  </BehaviorTree>
</root>
